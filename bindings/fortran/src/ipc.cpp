#include "ipc.hpp"

#include <vector>

#include "together.hpp"

namespace gshmem::impl::fortran {
namespace {

void** c_pointers(const Array& array) {
  const Category category = array.category();
  if (array.element_bytes() != sizeof(void*) ||
      (category != Category::derived && category != Category::other)) {
    refuse(array.name(), " must be type(c_ptr), not ", array.type_text());
  }
  return reinterpret_cast<void**>(array.contiguous_data());
}

}  // namespace

void import_range(const Array& handle, void*& address, const Array& bytes) {
  address = nullptr;
  if (bytes) bytes.require_scalar();
  size_t size = 0;
  check(gshmem_ipc_import(handle.contiguous_data(), handle.bytes(), &address, &size));
  try {
    if (bytes) bytes.set_integer(0, static_cast<int64_t>(size));
  } catch (const std::exception&) {
    gshmem_ipc_close(std::exchange(address, nullptr));
    throw;
  }
}

void exchange_buffers(gshmem_team_t team, const Array& buffers, const Array& bytes,
                      const Array& addresses) {
  together(team, [&](auto finish) {
    const size_t count = buffers.size();
    if (bytes.rank() > 0) bytes.require_size(count, "one for each buffer");
    if (gshmem_team_job(team)) {
      addresses.require_size(count * gshmem_team_n_pes(team), "one for each buffer of each member");
    }
    std::vector<size_t> sizes(count);
    for (size_t i = 0; i < count; ++i) sizes[i] = bytes.natural(i);
    finish(
        gshmem_ipc_exchange(team, c_pointers(buffers), sizes.data(), count, c_pointers(addresses)));
  });
}

}  // namespace gshmem::impl::fortran
