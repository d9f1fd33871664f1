// What the routines share. OpenSHMEM has one job in a process, so it lies in globals.
#pragma once

#include <gshmem.h>
#include <shmem.h>

#include <cstdint>

#include "compat/handles.hpp"
#include "openshmem/ending.hpp"

// Declared hidden, a global costs no load from the offset table.
#pragma GCC visibility push(hidden)
namespace gshmem::openshmem {

// Symmetric memory of which a peer's copy lies at one distance: the heap, then the program's first
// two writable segments.
struct Area {
  uintptr_t start = UINTPTR_MAX;
  uintptr_t end = 0;
};
inline constexpr int n_areas = 3;
inline constexpr int heap_area = 0;

// How far a PE's copy of each area lies from the caller's own.
struct alignas(32) Distances {
  static constexpr uintptr_t out_of_reach = 1;
  uintptr_t to[n_areas];
};

struct Context {
  gshmem_ctx_t handle = nullptr;
  const Distances* peers = nullptr;
  unsigned n_pes = 0;
  shmem_team_t team = SHMEM_TEAM_INVALID;
};

struct State {
  gshmem_job_t job = nullptr;
  gshmem_team_t world = nullptr;
  int my_pe = -1;
  int n_pes = -1;
  bool all_share_memory = false;
  bool has_cpu_atomics = false;    // and is sure to keep them
  bool threads_requested = false;  // SHMEM_THREAD_MULTIPLE, by any PE
  bool is_pe_no_more = false;      // the job has ended at exit, or this is a forked child
  Area areas[n_areas];
};

extern State state;
extern Context default_context;
extern const Context invalid_context;

inline const Context& context_of(shmem_ctx_t ctx) {
  if (ctx == SHMEM_CTX_DEFAULT) return default_context;
  if (ctx == SHMEM_CTX_INVALID) return invalid_context;
  const Context* context = compat::HandlePool<shmem_ctx_t, Context>::find(ctx);
  if (context == nullptr) [[unlikely]] {
    die("the context has been destroyed, by itself, with its team or by shmem_finalize");
  }
  return *context;
}

// Null for SHMEM_TEAM_INVALID.
gshmem_team_t handle_of(shmem_team_t team);

// Sets `remote` if loads and stores reach these bytes of `pe`. If not, gshmem knows another way or
// names the fault.
__attribute__((always_inline)) inline bool reach(const Context& context, const void* symmetric,
                                                 size_t bytes, int pe, void*& remote) {
  if (static_cast<unsigned>(pe) >= context.n_pes) [[unlikely]] {
    return false;
  }
  const auto address = reinterpret_cast<uintptr_t>(symmetric);
#pragma GCC unroll 3
  for (int i = 0; i < n_areas; ++i) {
    // Another thread's allocation may be widening the heap.
    const uintptr_t start = __atomic_load_n(&state.areas[i].start, __ATOMIC_RELAXED);
    const uintptr_t end = __atomic_load_n(&state.areas[i].end, __ATOMIC_RELAXED);
    if (address >= start && address < end) [[likely]] {
      const uintptr_t distance = context.peers[pe].to[i];
      remote = reinterpret_cast<void*>(address + distance);
      return distance != Distances::out_of_reach && bytes <= end - address;
    }
  }
  return false;
}

void add_to_heap_area(const void* block, size_t bytes);

// Make and drop the predefined teams and the default context. The second also completes and drops
// every other context.
void open_teams();
void close_teams();

}  // namespace gshmem::openshmem
#pragma GCC visibility pop
