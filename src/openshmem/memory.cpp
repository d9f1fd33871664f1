// The symmetric heap, and the addresses of other PEs' objects.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "compat/segments.hpp"
#include "openshmem/routine.hpp"

namespace gshmem::openshmem {
namespace {

// The PEs' heaps start at addresses that agree only up to this alignment. So a block that needs
// more is a mapping of its own, and a window.
constexpr size_t most_heap_alignment = size_t{2} << 20;

// At the start of that mapping, before the block.
struct AlignedBlock {
  AlignedBlock* next;
  size_t mapped_bytes;
  void* block;
  size_t bytes;
  gshmem_window_t window;
};
AlignedBlock* aligned_blocks;

// Refers to a null link for any other address.
AlignedBlock*& link_to(const void* block) {
  AlignedBlock** link = &aligned_blocks;
  while (*link != nullptr && (*link)->block != block) link = &(*link)->next;
  return *link;
}

bool map_aligned(size_t alignment, size_t bytes) {
  size_t total = 0;
  if (__builtin_add_overflow(alignment, bytes, &total)) return false;
  void* start = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return false;
  auto* block =
      reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(start) + alignment) & -alignment);
  aligned_blocks = new (start) AlignedBlock{aligned_blocks, total, block, bytes, nullptr};
  return true;
}

void free_aligned(AlignedBlock*& link) {
  AlignedBlock* doomed = std::exchange(link, link->next);
  if (doomed->window != nullptr) check(gshmem_window_destroy(doomed->window));
  munmap(doomed, doomed->mapped_bytes);
}

void* allocate_aligned(size_t alignment, size_t bytes) {
  const int mine = map_aligned(alignment, bytes) ? 1 : 0;
  int all = 0;
  check(gshmem_reduce(session.world, &all, &mine, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MIN));
  if (mine == 0) {
    report("PE %d cannot map %zu bytes aligned to %zu", session.my_pe, bytes, alignment);
    return nullptr;
  }
  // Peers can load and store only whole pages of a window.
  const size_t pages = (bytes + getpagesize() - 1) & -static_cast<size_t>(getpagesize());
  AlignedBlock& made = *aligned_blocks;
  if (all != 0 &&
      is_allocated(gshmem_window_create(session.job, made.block, pages, &made.window))) {
    return made.block;
  }
  free_aligned(aligned_blocks);
  return nullptr;
}

// Many programs do not test for NULL, so the reason is printed. PEs that disagree are a fault.
void* allocated(gshmem_status_t status, void* const& block, size_t bytes) {
  if (status == GSHMEM_ERR_MISMATCH) die_of_last_error();
  if (!is_allocated(status)) return nullptr;
  if (block != nullptr) add_to_heap_area(block, bytes);
  return block;
}

void* address_on(gshmem_team_t team, const void* address, int pe) {
  if (void* remote = gshmem_ptr(gshmem_team_ctx(team), address, pe)) return remote;
  const bool shares =
      team != nullptr && gshmem_team_translate(team, pe, gshmem_shared_team(session.job)) >= 0;
  return shares && is_constant(address, 1) && runs_same_program(team, pe)
             ? const_cast<void*>(address)
             : nullptr;
}

}  // namespace

void free_aligned_blocks() {
  while (aligned_blocks != nullptr) free_aligned(aligned_blocks);
}

}  // namespace gshmem::openshmem

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

ROUTINE(void*, shmem_malloc, size_t size) {
  if (size == 0) return nullptr;
  void* block = nullptr;
  return allocated(gshmem_malloc(session.job, GSHMEM_SPACE_HOST, size, &block), block, size);
}

ROUTINE(void*, shmem_malloc_with_hints, size_t size, long /*hints*/) { return pshmem_malloc(size); }

ROUTINE(void*, shmem_calloc, size_t count, size_t size) {
  if (count == 0 || size == 0) return nullptr;
  void* block = nullptr;
  return allocated(gshmem_calloc(session.job, GSHMEM_SPACE_HOST, count, size, &block), block,
                   count * size);
}

ROUTINE(void*, shmem_align, size_t alignment, size_t size) {
  if (size == 0) return nullptr;
  if (alignment > most_heap_alignment && __builtin_popcountl(alignment) == 1) {
    return allocate_aligned(alignment, size);
  }
  void* block = nullptr;
  return allocated(gshmem_aligned_alloc(session.job, GSHMEM_SPACE_HOST, alignment, size, &block),
                   block, size);
}

ROUTINE(void*, shmem_realloc, void* ptr, size_t size) {
  if (ptr == nullptr) return pshmem_malloc(size);
  if (AlignedBlock*& old = link_to(ptr)) {
    void* moved = pshmem_malloc(size);
    if (moved != nullptr) std::memcpy(moved, ptr, std::min(size, old->bytes));
    if (moved != nullptr || size == 0) free_aligned(old);
    return moved;
  }
  const gshmem_status_t status = gshmem_realloc(session.job, GSHMEM_SPACE_HOST, size, &ptr);
  if (status == GSHMEM_ERR_ARGUMENT) die_of_last_error();
  return allocated(status, ptr, size);
}

// A static object's destructor may come after the end of the job, or in a forked child.
ROUTINE(void, shmem_free, void* ptr) {
  if (ptr == nullptr || !is_in_job()) return;
  if (AlignedBlock*& link = link_to(ptr)) return free_aligned(link);
  check(gshmem_free(session.job, ptr));
}

SECOND_NAME(shmalloc, shmem_malloc)
SECOND_NAME(shmemalign, shmem_align)
SECOND_NAME(shrealloc, shmem_realloc)
SECOND_NAME(shfree, shmem_free)

ROUTINE(int, shmem_addr_accessible, const void* addr, int pe) {
  return pshmem_pe_accessible(pe) != 0 && address_on(session.world, addr, session.my_pe) != nullptr;
}

ROUTINE(void*, shmem_ptr, const void* dest, int pe) { return address_on(session.world, dest, pe); }

ROUTINE(void*, shmem_team_ptr, shmem_team_t team, const void* dest, int pe) {
  return address_on(handle_of(team), dest, pe);
}
