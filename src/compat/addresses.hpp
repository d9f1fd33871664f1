// Address translation for the host's loads and stores: a cache of gshmem_ptr() that needs no call.
#pragma once

#include <gshmem.h>

#include <cstdint>
#include <vector>

#pragma GCC visibility push(hidden)
namespace gshmem::compat {

// Symmetric memory of which a peer's copy lies at one distance: the heap, then the program's first
// two writable segments.
struct Area {
  uintptr_t start = UINTPTR_MAX;
  uintptr_t end = 0;
};
inline constexpr int n_areas = 3;
extern Area areas[n_areas];

void add_to_heap_area(const void* block, size_t bytes);

// How far a PE's copy of each area lies from the caller's own.
struct alignas(32) Distances {
  static constexpr uintptr_t out_of_reach = 1;
  uintptr_t to[n_areas];
};

// For each member. Every area must have its start by then.
std::vector<Distances> distances_in(gshmem_team_t team);

struct MappedContext {
  gshmem_ctx_t handle = nullptr;
  const Distances* peers = nullptr;
  unsigned n_pes = 0;
};

// Sets `remote` if loads and stores reach these bytes of `pe`. If not, gshmem knows another way or
// names the fault.
__attribute__((always_inline)) inline bool reach(const MappedContext& context,
                                                 const void* symmetric, size_t bytes, int pe,
                                                 void*& remote) {
  if (static_cast<unsigned>(pe) >= context.n_pes) [[unlikely]] {
    return false;
  }
  const auto address = reinterpret_cast<uintptr_t>(symmetric);
#pragma GCC unroll 3
  for (int i = 0; i < n_areas; ++i) {
    // Another thread's allocation may be widening the heap.
    const uintptr_t start = __atomic_load_n(&areas[i].start, __ATOMIC_RELAXED);
    const uintptr_t end = __atomic_load_n(&areas[i].end, __ATOMIC_RELAXED);
    if (address >= start && address < end) [[likely]] {
      const uintptr_t distance = context.peers[pe].to[i];
      remote = reinterpret_cast<void*>(address + distance);
      return distance != Distances::out_of_reach && bytes <= end - address;
    }
  }
  return false;
}

}  // namespace gshmem::compat
#pragma GCC visibility pop
