// Windows.
#include "api/entry.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

gshmem_status_t gshmem_window_create(gshmem_job_t job, void* buffer, size_t bytes,
                                     gshmem_window_t* window) {
  return enter(__func__, job, [&](Job& self) {
    const Outcome checked = attempt([&] { result(window, "window") = nullptr; });
    Window& made = self.windows().create(buffer, bytes, checked);
    result(window, "window") = wrap(&made);
  });
}

gshmem_status_t gshmem_window_destroy(gshmem_window_t window) {
  Log log;
  return enter(__func__, log, [&] {
    Window& self = object_of(window);
    log = self.job.log();
    self.job.refuse_forked_copy();
    self.job.windows().destroy(self);
  });
}

gshmem_job_t gshmem_window_job(gshmem_window_t window) {
  return query(window, gshmem_job_t{}, [](const Window& self) { return wrap(&self.job); });
}

void* gshmem_window_at(gshmem_window_t window, size_t offset) {
  const Window* self = unwrap(window);
  if (self == nullptr || offset >= self->region().capacity) return nullptr;
  return Location{&self->region(), offset}.address();
}

size_t gshmem_window_bytes(gshmem_window_t window, int pe) {
  return query(window, size_t{0}, [=](const Window& self) {
    const std::vector<size_t>& sizes = self.region().sizes;
    return static_cast<size_t>(pe) < sizes.size() ? sizes[pe] : 0;
  });
}

int gshmem_window_is_coherent(gshmem_window_t window) {
  return query(window, 0, [](const Window& self) { return self.region().coherent ? 1 : 0; });
}

gshmem_status_t gshmem_share_static_data(void* start, size_t bytes) {
  return enter(__func__, Log(), [&] { share_static_data(start, bytes); });
}
