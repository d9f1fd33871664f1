// Jobs and their memory.
#include <mutex>
#include <set>

#include "api/entry.hpp"
#include "support/descriptor.hpp"
#include "support/last_error.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

// The caller's header may be older or newer than this library.
gshmem_options_t known_options(const gshmem_options_t* given) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  if (given == nullptr) return options;
  constexpr size_t absurd = 4096;
  if (given->size < sizeof given->size || given->size > absurd) {
    fail(GSHMEM_ERR_ARGUMENT, "options.size is ", given->size,
         "; start from GSHMEM_OPTIONS_DEFAULT");
  }
  const auto* bytes = reinterpret_cast<const char*>(given);
  for (size_t i = sizeof options; i < given->size; ++i) {
    if (bytes[i] == 0) continue;
    fail(GSHMEM_ERR_UNSUPPORTED, "an option is set that gshmem ", gshmem_version(),
         " does not know");
  }
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  return options;
}

// An exit handler easily finalizes a job for the second time.
class OpenJobs {
 public:
  static OpenJobs& all() {
    static auto* const only = new OpenJobs;  // such a handler may run after the destructors
    return *only;
  }

  gshmem_job_t add(std::unique_ptr<Job> job) {
    const std::scoped_lock lock(mutex_);
    handles_.insert(wrap(job.get()));
    return wrap(job.release());
  }

  bool remove(gshmem_job_t job) {
    const std::scoped_lock lock(mutex_);
    return handles_.erase(job) != 0;
  }

 private:
  std::mutex mutex_;
  std::set<gshmem_job_t> handles_;
};

}  // namespace

gshmem_status_t gshmem_init(const gshmem_options_t* options, gshmem_job_t* job) {
  return enter(__func__, Log(), [&] {
    result(job, "job") = nullptr;
    const StandardStreamsReserved reserved;
    *job = OpenJobs::all().add(Job::start(known_options(options)));
  });
}

gshmem_status_t gshmem_finalize(gshmem_job_t job) {
  Log log;
  return enter(__func__, log, [&] {
    check_not_null(job, label_of(job));
    if (!OpenJobs::all().remove(job)) fail(GSHMEM_ERR_ARGUMENT, "the job is finalized already");
    log = unwrap(job)->log();
    Job::finalize(unwrap(job));
  });
}

gshmem_status_t gshmem_abort(gshmem_job_t job, const char* reason) {
  return enter(__func__, job, [&](Job& self) { self.abort(reason); });
}

gshmem_status_t gshmem_check(gshmem_job_t job) {
  return enter(__func__, job, [&](Job& self) { self.health().check(); });
}

gshmem_status_t gshmem_make_unique_id(gshmem_unique_id_t* id) {
  return enter(__func__, Log(), [&] { result(id, "id") = make_unique_id(); });
}

int gshmem_my_pe(gshmem_job_t job) { return gshmem_team_my_pe(gshmem_world(job)); }

int gshmem_n_pes(gshmem_job_t job) { return gshmem_team_n_pes(gshmem_world(job)); }

gshmem_status_t gshmem_malloc(gshmem_job_t job, gshmem_space_t space, size_t bytes, void** block) {
  return enter(__func__, job, [&](Job& self) {
    self.heaps().allocate(Operation::malloc, space, bytes, 1, block);
  });
}

gshmem_status_t gshmem_calloc(gshmem_job_t job, gshmem_space_t space, size_t count,
                              size_t element_bytes, void** block) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) bytes = SIZE_MAX;
  return enter(__func__, job, [&](Job& self) {
    self.heaps().allocate(Operation::calloc, space, bytes, 1, block);
  });
}

gshmem_status_t gshmem_aligned_alloc(gshmem_job_t job, gshmem_space_t space, size_t alignment,
                                     size_t bytes, void** block) {
  return enter(__func__, job, [&](Job& self) {
    self.heaps().allocate(Operation::aligned_alloc, space, bytes, alignment, block);
  });
}

gshmem_status_t gshmem_realloc(gshmem_job_t job, gshmem_space_t space, size_t bytes, void** block) {
  return enter(__func__, job, [&](Job& self) { self.heaps().reallocate(space, bytes, block); });
}

gshmem_status_t gshmem_free(gshmem_job_t job, void* block) {
  return enter(__func__, job, [&](Job& self) {
    self.refuse_forked_copy();
    self.heaps().free(block);
  });
}

void* gshmem_ptr(gshmem_ctx_t ctx, const void* address, int pe) {
  return ctx != nullptr ? unwrap(ctx)->ptr(address, pe) : nullptr;
}

gshmem_status_t gshmem_route_to(gshmem_ctx_t ctx, gshmem_space_t space, int pe,
                                gshmem_route_t* route, char* why, size_t capacity) {
  return enter(__func__, ctx, [&](Context& self) {
    const Route found = job_of(self).route(space, self.job_pe(pe));
    result(route, "route") = found.way;
    if (why != nullptr && capacity != 0) why[found.why.copy(why, capacity - 1)] = '\0';
  });
}

int gshmem_has_cpu_atomics(gshmem_job_t job) {
  return job != nullptr && !unwrap(job)->router().has_nic_atomics() ? 1 : 0;
}

int gshmem_is_profiled(gshmem_job_t job) {
  return job != nullptr && unwrap(job)->observer() != nullptr ? 1 : 0;
}

gshmem_status_t gshmem_space_of(gshmem_job_t job, const void* address, gshmem_space_t* space) {
  const gshmem_status_t status = enter(__func__, job, [&](Job& self) {
    const Regions& regions = self.router().regions();
    const auto found = regions.find(address);
    const Location location = found ? *found : regions.locate(address, 1, Regions::here, "address");
    result(space, "space") = location.region->space;
  });
  if (status != GSHMEM_OK) read_last_error();  // a refusal is this call's way to say no
  return status;
}
