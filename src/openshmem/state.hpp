// What the routines of libgshmem-openshmem share.
#pragma once

#include <shmem.h>

#include "compat/addresses.hpp"
#include "compat/errors.hpp"
#include "compat/handles.hpp"
#include "compat/session.hpp"

// Declared hidden, a global costs no load from the offset table.
#pragma GCC visibility push(hidden)
namespace gshmem::openshmem {

using namespace compat;  // NOLINT(google-build-using-namespace)

struct Context : MappedContext {
  shmem_team_t team = SHMEM_TEAM_INVALID;
};

struct State {
  bool has_cpu_atomics = false;    // and is sure to keep them
  bool threads_requested = false;  // SHMEM_THREAD_MULTIPLE, by any PE
  bool has_called_start_pes = false;
};

extern State state;
extern Context default_context;
extern const Context invalid_context;

inline const Context& context_of(shmem_ctx_t ctx) {
  if (ctx == SHMEM_CTX_DEFAULT) return default_context;
  if (ctx == SHMEM_CTX_INVALID) return invalid_context;
  const Context* context = HandlePool<shmem_ctx_t, Context>::find(ctx);
  if (context == nullptr) [[unlikely]] {
    die("the context has been destroyed: directly, with its team, or by shmem_finalize");
  }
  return *context;
}

// Null for SHMEM_TEAM_INVALID.
gshmem_team_t handle_of(shmem_team_t team);

// Make and drop the predefined teams and the default context. The second also completes and drops
// every other context.
void open_teams();
void close_teams();

// Collective.
void free_aligned_blocks();

}  // namespace gshmem::openshmem
#pragma GCC visibility pop
