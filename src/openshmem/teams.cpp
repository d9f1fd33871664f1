// Teams and contexts.
#include <mutex>
#include <new>
#include <unordered_set>
#include <vector>

#include "openshmem/routine.hpp"

namespace gshmem::openshmem {

constinit Context default_context;
constinit const Context invalid_context;

namespace {

struct Team {
  gshmem_team_t handle = nullptr;
  int num_contexts = 0;
  std::vector<Distances> peers;
  std::unordered_set<shmem_ctx_t> contexts;
};

struct Pools {
  std::mutex mutex;
  compat::HandlePool<shmem_team_t, Team> teams;
  compat::HandlePool<shmem_ctx_t, Context> contexts;
  std::unordered_set<shmem_team_t> live_teams;
};

// Never destroyed: exit handlers and other threads may still communicate.
Pools& pools() {
  static auto* const only = new Pools;
  return *only;
}

Team* shared_team;
Team* world_team;

Team* team_of(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return nullptr;
  if (team == SHMEM_TEAM_WORLD) return world_team;
  if (team == SHMEM_TEAM_SHARED) return shared_team;
  Team* found = decltype(Pools::teams)::find(team);
  if (found == nullptr) die("the team has been destroyed, directly or by shmem_finalize");
  return found;
}

// The other members already count on the team, so a failure here cannot be returned.
shmem_team_t adopt(gshmem_team_t handle, const shmem_team_config_t* config, long mask) try {
  if (handle == nullptr) return SHMEM_TEAM_INVALID;
  Team team;
  team.handle = handle;
  if (config != nullptr && (mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) {
    team.num_contexts = config->num_contexts;
  }
  team.peers = distances_in(handle);
  const std::scoped_lock lock(pools().mutex);
  return *pools().live_teams.insert(pools().teams.add(std::move(team))).first;
} catch (const std::bad_alloc&) {
  die("the process has no memory for a team");
}

Context context_on(shmem_team_t team, gshmem_ctx_t handle) {
  const std::vector<Distances>& peers = team_of(team)->peers;
  return {{handle, peers.data(), static_cast<unsigned>(peers.size())}, team};
}

// Also completes and destroys its contexts.
void drop(shmem_team_t team) {
  const std::unordered_set<shmem_ctx_t>& contexts = team_of(team)->contexts;
  for (shmem_ctx_t ctx : contexts) check(gshmem_ctx_destroy(context_of(ctx).handle));
  const std::scoped_lock lock(pools().mutex);
  for (shmem_ctx_t ctx : contexts) pools().contexts.remove(ctx);
  pools().teams.remove(team);
  pools().live_teams.erase(team);
}

}  // namespace

gshmem_team_t handle_of(shmem_team_t team) {
  const Team* found = team_of(team);
  return found != nullptr ? found->handle : nullptr;
}

void open_teams() {
  world_team = team_of(adopt(session.world, nullptr, 0));
  shared_team = team_of(adopt(gshmem_shared_team(session.job), nullptr, 0));
  default_context = context_on(SHMEM_TEAM_WORLD, gshmem_default_ctx(session.job));
}

void close_teams() {
  while (!pools().live_teams.empty()) drop(*pools().live_teams.begin());
  default_context = {};
  world_team = shared_team = nullptr;
}

}  // namespace gshmem::openshmem

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

ROUTINE(int, shmem_team_my_pe, shmem_team_t team) { return gshmem_team_my_pe(handle_of(team)); }
ROUTINE(int, shmem_team_n_pes, shmem_team_t team) { return gshmem_team_n_pes(handle_of(team)); }

ROUTINE(int, shmem_team_get_config, shmem_team_t team, long config_mask,
        shmem_team_config_t* config) {
  if (team_of(team) == nullptr || (config_mask != 0 && config == nullptr)) return 1;
  if ((config_mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) {
    config->num_contexts = team_of(team)->num_contexts;
  }
  return 0;
}

ROUTINE(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe, shmem_team_t dest_team) {
  return gshmem_team_translate(handle_of(src_team), src_pe, handle_of(dest_team));
}

ROUTINE(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride, int size,
        const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team) {
  gshmem_team_t team = nullptr;
  const bool made =
      survives(gshmem_team_split_strided(handle_of(parent_team), start, stride, size, &team));
  *new_team = adopt(team, config, config_mask);
  return made ? 0 : 1;
}

ROUTINE(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange,
        const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,
        const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team) {
  gshmem_team_t row = nullptr;
  gshmem_team_t column = nullptr;
  const bool made = survives(gshmem_team_split_2d(handle_of(parent_team), xrange, &row, &column));
  *xaxis_team = adopt(row, xaxis_config, xaxis_mask);
  *yaxis_team = adopt(column, yaxis_config, yaxis_mask);
  return made ? 0 : 1;
}

ROUTINE(void, shmem_team_destroy, shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID || !is_in_job()) return;
  if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) {
    die("shmem_team_destroy: a predefined team cannot be destroyed");
  }
  gshmem_team_t handle = handle_of(team);
  drop(team);
  check(gshmem_team_destroy(handle));
}

// Every context is thread-safe and orders stores, so no option changes anything.
ROUTINE(int, shmem_team_create_ctx, shmem_team_t team, long /*options*/, shmem_ctx_t* ctx) {
  *ctx = SHMEM_CTX_INVALID;
  gshmem_ctx_t handle = nullptr;
  if (!survives(gshmem_ctx_create(handle_of(team), &handle))) return 1;
  try {
    const std::scoped_lock lock(pools().mutex);
    *ctx = *team_of(team)->contexts.insert(pools().contexts.add(context_on(team, handle))).first;
    return 0;
  } catch (const std::bad_alloc&) {
    gshmem_ctx_destroy(handle);
    return 1;
  }
}

ROUTINE(int, shmem_ctx_create, long options, shmem_ctx_t* ctx) {
  return pshmem_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}

ROUTINE(void, shmem_ctx_destroy, shmem_ctx_t ctx) {
  if (ctx == SHMEM_CTX_INVALID || !is_in_job()) return;
  if (ctx == SHMEM_CTX_DEFAULT) die("shmem_ctx_destroy: the default context cannot be destroyed");
  const Context& doomed = context_of(ctx);
  check(gshmem_ctx_destroy(doomed.handle));
  const std::scoped_lock lock(pools().mutex);
  team_of(doomed.team)->contexts.erase(ctx);
  pools().contexts.remove(ctx);
}

ROUTINE(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t* team) {
  *team = context_of(ctx).team;
  return *team == SHMEM_TEAM_INVALID ? 1 : 0;
}

// A session is a hint, and gshmem delays no operation to batch it.
ROUTINE(void, shmem_ctx_session_start, shmem_ctx_t /*ctx*/, long /*options*/,
        const shmem_ctx_session_config_t* /*config*/, long /*config_mask*/) {}
ROUTINE(void, shmem_ctx_session_stop, shmem_ctx_t /*ctx*/) {}
