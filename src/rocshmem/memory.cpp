// The symmetric heap, and the registration of local buffers.
#include <mutex>
#include <set>

#include "rocshmem/state.hpp"

namespace rocshmem {

using namespace gshmem::roc;  // NOLINT(google-build-using-namespace)

namespace {

// Any memory can be a local buffer. The list only tells a program of its mistakes.
std::mutex buffers_mutex;
std::multiset<void*>& buffers() {
  static auto* registered = new std::multiset<void*>;  // exit handlers may use it
  return *registered;
}

void* outcome(gshmem_status_t status, void* const& block) {
  return gshmem::compat::is_allocated(status) ? block : nullptr;
}

}  // namespace

void* rocshmem_malloc(size_t size) {
  void* block = nullptr;
  return outcome(gshmem_malloc(state.job, state.heap, size, &block), block);
}

void* rocshmem_calloc(size_t count, size_t size) {
  void* block = nullptr;
  return outcome(gshmem_calloc(state.job, state.heap, count, size, &block), block);
}

void* rocshmem_align(size_t alignment, size_t size) {
  void* block = nullptr;
  return outcome(gshmem_aligned_alloc(state.job, state.heap, alignment, size, &block), block);
}

void rocshmem_free(void* ptr) {
  if (is_in_job() && ptr != nullptr) check(gshmem_free(state.job, ptr));
}

int rocshmem_buffer_register(void* addr, size_t length) {
  if (addr == nullptr && length != 0) {
    report("rocshmem_buffer_register: the buffer is NULL");
    return ROCSHMEM_ERROR;
  }
  const std::scoped_lock lock(buffers_mutex);
  buffers().insert(addr);
  return ROCSHMEM_SUCCESS;
}

int rocshmem_buffer_unregister(void* addr) {
  const std::scoped_lock lock(buffers_mutex);
  if (!buffers().extract(addr).empty()) return ROCSHMEM_SUCCESS;
  report("rocshmem_buffer_unregister: the buffer is not registered");
  return ROCSHMEM_ERROR;
}

void rocshmem_buffer_unregister_all() {
  const std::scoped_lock lock(buffers_mutex);
  buffers().clear();
}

}  // namespace rocshmem
