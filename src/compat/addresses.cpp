#include "compat/addresses.hpp"

namespace gshmem::compat {

constinit Area areas[n_areas];

// The heap never moves, so whatever lies between two of its blocks is part of it.
void add_to_heap_area(const void* block, size_t bytes) {
  Area& heap = areas[0];
  const auto start = reinterpret_cast<uintptr_t>(block);
  if (start < heap.start) __atomic_store_n(&heap.start, start, __ATOMIC_RELAXED);
  if (start + bytes > heap.end) __atomic_store_n(&heap.end, start + bytes, __ATOMIC_RELAXED);
}

std::vector<Distances> distances_in(gshmem_team_t team) {
  // A profiler sees only the calls that go through gshmem.
  const bool is_profiled = gshmem_is_profiled(gshmem_team_job(team)) != 0;
  std::vector<Distances> peers(gshmem_team_n_pes(team));
  for (int pe = 0; Distances & distances : peers) {
    for (int i = 0; i < n_areas; ++i) {
      const uintptr_t start = areas[i].start;
      const void* remote = gshmem_ptr(gshmem_team_ctx(team), reinterpret_cast<void*>(start), pe);
      distances.to[i] = remote != nullptr && !is_profiled
                            ? reinterpret_cast<uintptr_t>(remote) - start
                            : Distances::out_of_reach;
    }
    ++pe;
  }
  return peers;
}

}  // namespace gshmem::compat
