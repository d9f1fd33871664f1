// The symmetric heap, and the addresses of other PEs' objects.
#include <cstring>

#include "openshmem/aligned_blocks.hpp"
#include "openshmem/routine.hpp"
#include "openshmem/segments.hpp"

namespace gshmem::openshmem {

// The heap never moves, so whatever lies between two of its blocks is part of it.
void add_to_heap_area(const void* block, size_t bytes) {
  Area& heap = state.areas[heap_area];
  const auto start = reinterpret_cast<uintptr_t>(block);
  if (start < heap.start) __atomic_store_n(&heap.start, start, __ATOMIC_RELAXED);
  if (start + bytes > heap.end) __atomic_store_n(&heap.end, start + bytes, __ATOMIC_RELAXED);
}

namespace {

// Many programs do not test for NULL, so the reason is printed. PEs that disagree are a fault.
void* allocated(gshmem_status_t status, void* const& block, size_t bytes) {
  if (status == GSHMEM_ERR_MISMATCH) die_of_last_error();
  if (!survives(status)) {
    if (state.my_pe == 0) report("%s", gshmem_last_error());
    return nullptr;
  }
  if (block != nullptr) add_to_heap_area(block, bytes);
  return block;
}

void* address_on(gshmem_team_t team, const void* address, int pe) {
  if (void* remote = gshmem_ptr(gshmem_team_ctx(team), address, pe)) return remote;
  const bool shares =
      team != nullptr && gshmem_team_translate(team, pe, gshmem_shared_team(state.job)) >= 0;
  return shares && is_constant(address, 1) ? const_cast<void*>(address) : nullptr;
}

}  // namespace
}  // namespace gshmem::openshmem

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

ROUTINE(void*, shmem_malloc, size_t size) {
  if (size == 0) return nullptr;
  void* block = nullptr;
  return allocated(gshmem_malloc(state.job, GSHMEM_SPACE_HOST, size, &block), block, size);
}

ROUTINE(void*, shmem_malloc_with_hints, size_t size, long /*hints*/) { return pshmem_malloc(size); }

ROUTINE(void*, shmem_calloc, size_t count, size_t size) {
  if (count == 0 || size == 0) return nullptr;
  void* block = nullptr;
  return allocated(gshmem_calloc(state.job, GSHMEM_SPACE_HOST, count, size, &block), block,
                   count * size);
}

ROUTINE(void*, shmem_align, size_t alignment, size_t size) {
  if (size == 0) return nullptr;
  if (alignment > most_heap_alignment && __builtin_popcountl(alignment) == 1) {
    return allocate_aligned_block(alignment, size);
  }
  void* block = nullptr;
  return allocated(gshmem_aligned_alloc(state.job, GSHMEM_SPACE_HOST, alignment, size, &block),
                   block, size);
}

ROUTINE(void*, shmem_realloc, void* ptr, size_t size) {
  if (ptr == nullptr) return pshmem_malloc(size);
  if (const size_t old_size = size_of_aligned_block(ptr)) {
    void* moved = pshmem_malloc(size);
    if (moved != nullptr) std::memcpy(moved, ptr, size < old_size ? size : old_size);
    if (moved != nullptr || size == 0) free_aligned_block(ptr);
    return moved;
  }
  const gshmem_status_t status = gshmem_realloc(state.job, GSHMEM_SPACE_HOST, size, &ptr);
  if (status == GSHMEM_ERR_ARGUMENT) die_of_last_error();
  return allocated(status, ptr, size);
}

// A static object's destructor may come after the end of the job, or in a forked child.
ROUTINE(void, shmem_free, void* ptr) {
  if (ptr == nullptr || state.job == nullptr || state.is_pe_no_more || is_ending()) return;
  if (size_of_aligned_block(ptr) != 0) return free_aligned_block(ptr);
  check(gshmem_free(state.job, ptr));
}

SECOND_NAME(shmalloc, shmem_malloc)
SECOND_NAME(shmemalign, shmem_align)
SECOND_NAME(shrealloc, shmem_realloc)
SECOND_NAME(shfree, shmem_free)

ROUTINE(int, shmem_addr_accessible, const void* addr, int pe) {
  return pshmem_pe_accessible(pe) != 0 && address_on(state.world, addr, state.my_pe) != nullptr;
}

ROUTINE(void*, shmem_ptr, const void* dest, int pe) { return address_on(state.world, dest, pe); }

ROUTINE(void*, shmem_team_ptr, shmem_team_t team, const void* dest, int pe) {
  return address_on(handle_of(team), dest, pe);
}
