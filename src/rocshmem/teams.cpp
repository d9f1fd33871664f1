// Teams, the host's contexts, and active sets.
//
// Only the whole job can allocate, so the records that kernels read of teams lie in one table.

#include <atomic>
#include <utility>

#include "compat/handles.hpp"
#include "rocshmem/state.hpp"

namespace gshmem::roc {
namespace {

using rocshmem::ROCSHMEM_ERROR;
using rocshmem::ROCSHMEM_SUCCESS;
using rocshmem::rocshmem_team_t;

constexpr int predefined_teams = 2;

struct Table {
  TeamRecord* records = nullptr;
  size_t* scratch = nullptr;
  std::atomic<gshmem_team_t>* teams = nullptr;
  int size = 0;
  uint16_t* generations = nullptr;
} table;

std::atomic<uint16_t> teams_made;

rocshmem_team_t team_at(int slot) {
  return reinterpret_cast<rocshmem_team_t>(reinterpret_cast<uintptr_t>(table.records + slot) +
                                           table.generations[slot] * compat::next_generation);
}

// Null for a null handle, and outside a job.
std::atomic<gshmem_team_t>* slot_of(rocshmem_team_t team) {
  if (team == nullptr || table.size == 0) return nullptr;
  const uintptr_t slot = (compat::address_in(reinterpret_cast<uintptr_t>(team)) -
                          reinterpret_cast<uintptr_t>(table.records)) /
                         sizeof(TeamRecord);
  if (slot >= uintptr_t(table.size) || team != team_at(static_cast<int>(slot)) ||
      table.teams[slot] == nullptr) {
    die("the team has been destroyed, or is no team of this job");
  }
  return table.teams + slot;
}

rocshmem::rocshmem_ctx_t context_of(gshmem_ctx_t handle) {
  rocshmem::rocshmem_ctx_t ctx{handle, {}};
  check(device_context(handle, &ctx.device));
  return ctx;
}

int job_pe(gshmem_team_t team, int pe) {
  return gshmem_team_translate(team, pe, gshmem_world(state.job));
}

int stride_of(gshmem_team_t team) {
  return gshmem_team_n_pes(team) > 1 ? job_pe(team, 1) - job_pe(team, 0) : 1;
}

rocshmem_team_t publish(gshmem_team_t team, int slot) {
  table.teams[slot] = team;
  if (slot >= predefined_teams) table.generations[slot] = ++teams_made;
  const TeamRecord record{context_of(gshmem_team_ctx(team)), job_pe(team, 0), stride_of(team),
                          table.scratch + size_t{2} * slot * gshmem_n_pes(state.job)};
  check(gshmem_copy(state.job, table.records + slot, &record, sizeof record));
  return team_at(slot);
}

// As in rocSHMEM, there is none without IPC, or if its PEs are not evenly spaced.
bool has_shared_team() {
  gshmem_team_t shared = gshmem_shared_team(state.job);
  const int size = gshmem_team_n_pes(shared);
  for (int pe = 1; pe < size; ++pe) {
    if (job_pe(shared, pe) - job_pe(shared, pe - 1) != stride_of(shared)) return false;
  }
  return size == gshmem_team_n_pes(gshmem_node_team(state.job));
}

// The first free slot from `slot` on, or the table's size.
int claim(gshmem_team_t team, int slot) {
  for (; slot < table.size; ++slot) {
    gshmem_team_t none = nullptr;
    if (table.teams[slot].compare_exchange_strong(none, team)) break;
  }
  return slot;
}

// Collective over the team: takes the lowest slot that is free on all members. Null if none is.
rocshmem_team_t admit(gshmem_team_t team) {
  for (int from = predefined_teams; from < table.size;) {
    const int slot = claim(team, from);
    int bounds[] = {slot, -slot};
    check(gshmem_reduce(team, bounds, bounds, 2, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
    if (slot < table.size) {
      if (bounds[0] == -bounds[1]) return publish(team, slot);
      table.teams[slot] = nullptr;
    }
    from = bounds[0];
  }
  check(gshmem_team_destroy(team));
  return nullptr;
}

struct Child {
  rocshmem_team_t* result;
  gshmem_team_t team = nullptr;
};

// Collective over the parent: all of its members get their teams, or none does.
template <size_t count, class Split>
int split(rocshmem_team_t parent, std::array<Child, count> children, Split make) {
  for (const Child& child : children) {
    if (child.result == nullptr) die("the place for a new team is NULL");
    *child.result = nullptr;
  }
  if (parent == nullptr && state.job != nullptr) return ROCSHMEM_ERROR;
  gshmem_team_t all = rocshmem::rocshmemx_gshmem_team(parent);
  if (result_of(make(all, children)) != ROCSHMEM_SUCCESS) return ROCSHMEM_ERROR;
  int is_full = 0;
  for (const Child& child : children) {
    if (child.team != nullptr && (*child.result = admit(child.team)) == nullptr) is_full = 1;
  }
  check(gshmem_reduce(all, &is_full, &is_full, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
  if (is_full == 0) return ROCSHMEM_SUCCESS;
  for (const Child& child : children) {
    rocshmem::rocshmem_team_destroy(std::exchange(*child.result, nullptr));
  }
  if (gshmem_team_my_pe(all) == 0) {
    report("there is room for only " + std::to_string(table.size - predefined_teams) +
           " teams; raise ROCSHMEM_MAX_NUM_TEAMS");
  }
  return ROCSHMEM_ERROR;
}

}  // namespace

gshmem_status_t open_teams(int most_teams) {
  const int size = predefined_teams + most_teams;
  const size_t scratch_bytes = 2 * sizeof(size_t) * gshmem_n_pes(state.job);
  void* block = nullptr;
  const gshmem_status_t status =
      gshmem_malloc(state.job, state.heap, size * (sizeof(TeamRecord) + scratch_bytes), &block);
  if (status != GSHMEM_OK) return status;
  auto* records = static_cast<TeamRecord*>(block);
  table = {records, reinterpret_cast<size_t*>(records + size),
           new std::atomic<gshmem_team_t>[size](), size, new uint16_t[size]()};
  state.defaults = {context_of(gshmem_default_ctx(state.job)), publish(gshmem_world(state.job), 0),
                    has_shared_team() ? publish(gshmem_shared_team(state.job), 1) : nullptr};
  return GSHMEM_OK;
}

void close_teams() {
  delete[] table.generations;
  delete[] std::exchange(table, {}).teams;
}

// The root's own destination is left alone. Each member takes back what it was given, so `sync`
// ends as it began.
void broadcast_in_active_set(gshmem_ctx_t ctx, void* dest, const void* source, size_t bytes,
                             int root, int start, int log_stride, int size, long* sync) {
  check(gshmem_fence(ctx));
  const int me = gshmem_my_pe(state.job);
  const auto pe_of = [&](int64_t member) { return start + (member << log_stride); };
  if (start < 0 || log_stride < 0 || log_stride > 30 || root < 0 || root >= size ||
      pe_of(size - 1) >= gshmem_n_pes(state.job) || me < start || me > pe_of(size - 1) ||
      (me - start) % (1 << log_stride) != 0) {
    die("a broadcast from member " + std::to_string(root) + " by PE " + std::to_string(me) +
        " does not fit the active set of pe_start " + std::to_string(start) + ", log_pe_stride " +
        std::to_string(log_stride) + " and pe_size " + std::to_string(size));
  }
  auto* arrived = reinterpret_cast<uint64_t*>(sync);
  if (me != pe_of(root)) {
    check(gshmem_signal_wait(ctx, arrived, GSHMEM_CMP_NE, 0, nullptr));
    check(gshmem_signal(ctx, arrived, UINT64_MAX, GSHMEM_SIGNAL_ADD, me));
  } else {
    for (int member = 0; member < size; ++member) {
      if (member == root) continue;
      check(gshmem_put_signal_nbi(ctx, dest, source, bytes, arrived, 1, GSHMEM_SIGNAL_ADD,
                                  static_cast<int>(pe_of(member))));
    }
  }
  check(gshmem_quiet(ctx));
}

}  // namespace gshmem::roc

namespace rocshmem {

using namespace gshmem::roc;  // NOLINT(google-build-using-namespace)

gshmem_team_t rocshmemx_gshmem_team(rocshmem_team_t team) {
  const auto* slot = slot_of(team);
  return slot != nullptr ? slot->load() : nullptr;
}

int rocshmem_team_split_strided(rocshmem_team_t parent_team, int start, int stride, int size,
                                const rocshmem_team_config_t* /*config*/, long /*config_mask*/,
                                rocshmem_team_t* new_team) {
  return split(parent_team, std::array{Child{new_team}}, [&](gshmem_team_t all, auto& children) {
    return gshmem_team_split_strided(all, start, stride, size, &children[0].team);
  });
}

int rocshmem_team_split_2d(rocshmem_team_t parent_team, int xrange,
                           const rocshmem_team_config_t* /*xaxis_config*/, long /*xaxis_mask*/,
                           rocshmem_team_t* xaxis_team,
                           const rocshmem_team_config_t* /*yaxis_config*/, long /*yaxis_mask*/,
                           rocshmem_team_t* yaxis_team) {
  return split(parent_team, std::array{Child{xaxis_team}, Child{yaxis_team}},
               [&](gshmem_team_t all, auto& children) {
                 return gshmem_team_split_2d(all, xrange, &children[0].team, &children[1].team);
               });
}

void rocshmem_team_destroy(rocshmem_team_t team) {
  if (!is_in_job() || team == nullptr || team == state.defaults.world ||
      team == state.defaults.shared) {
    return;
  }
  check(gshmem_team_destroy(rocshmemx_gshmem_team(team)));
  *slot_of(team) = nullptr;
}

int rocshmem_ctx_create(int64_t /*options*/, rocshmem_ctx_t* ctx) {
  gshmem_ctx_t handle = nullptr;
  const int result = result_of(gshmem_ctx_create(gshmem_world(state.job), &handle));
  *ctx = handle != nullptr ? context_of(handle) : rocshmem_ctx_t{};
  return result;
}

void rocshmem_ctx_destroy(rocshmem_ctx_t ctx) {
  if (!is_in_job() || ctx.ctx_opaque == nullptr) return;
  check(gshmem_ctx_destroy(static_cast<gshmem_ctx_t>(ctx.ctx_opaque)));
}

void* rocshmem_get_device_ctx() { return table.records; }

}  // namespace rocshmem
