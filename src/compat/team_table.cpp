#include "compat/team_table.hpp"

#include <atomic>
#include <utility>

#include "compat/errors.hpp"
#include "compat/handles.hpp"

namespace gshmem::compat {
namespace {

struct Slot {
  std::atomic<gshmem_team_t> team;
  TeamHandle handle;  // null while the slot is free or only reserved
};

TeamRecords table;
Slot* slots;
std::atomic<uint16_t> generation;

Slot& slot_of(TeamHandle handle) {
  const uintptr_t offset =
      address_in(reinterpret_cast<uintptr_t>(handle)) - reinterpret_cast<uintptr_t>(table.first);
  const uintptr_t slot = offset / table.bytes_each;
  if (slot >= static_cast<uintptr_t>(table.count) || slots[slot].handle != handle) {
    die("the team has been destroyed, or is no team of this job");
  }
  return slots[slot];
}

TeamHandle publish(gshmem_team_t team, int slot, uint16_t in_generation) {
  table.write(team, slot);
  const uintptr_t record = reinterpret_cast<uintptr_t>(table.first) + slot * table.bytes_each;
  slots[slot].team = team;
  return slots[slot].handle =
             reinterpret_cast<TeamHandle>(record + in_generation * next_generation);
}

// Reserves the first free slot from `slot` on. Returns the table's size if there is none.
int reserve(gshmem_team_t team, int slot) {
  for (; slot < table.count; ++slot) {
    gshmem_team_t none = nullptr;
    if (slots[slot].team.compare_exchange_strong(none, team)) break;
  }
  return slot;
}

// Collective over the team: takes the lowest slot that is free on all members. Null if none is.
TeamHandle add_team(gshmem_team_t team) {
  for (int from = table.predefined; from < table.count;) {
    const int slot = reserve(team, from);
    int bounds[] = {slot, -slot};
    check(gshmem_reduce(team, bounds, bounds, 2, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
    if (slot < table.count) {
      if (bounds[0] == -bounds[1]) return publish(team, slot, ++generation);
      slots[slot].team = nullptr;
    }
    from = bounds[0];
  }
  check(gshmem_team_destroy(team));
  return nullptr;
}

}  // namespace

void open_team_table(const TeamRecords& records) {
  table = records;
  slots = new Slot[records.count]();
}

void close_team_table() { delete[] std::exchange(slots, nullptr); }

TeamHandle add_predefined_team(gshmem_team_t team, int slot) { return publish(team, slot, 0); }

gshmem_team_t team_behind(TeamHandle handle) {
  return handle != nullptr && slots != nullptr ? slot_of(handle).team.load() : nullptr;
}

bool add_teams(gshmem_team_t parent, std::span<const NewTeam> teams) {
  int is_full = 0;
  for (const NewTeam& each : teams) {
    if (each.team != nullptr && (*each.result = add_team(each.team)) == nullptr) is_full = 1;
  }
  check(gshmem_reduce(parent, &is_full, &is_full, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
  if (is_full == 0) return true;
  for (const NewTeam& each : teams) {
    if (*each.result != nullptr) destroy_team(std::exchange(*each.result, nullptr));
  }
  if (gshmem_team_my_pe(parent) == 0) {
    report("there is room for only %d teams; raise %s", table.count - table.predefined,
           table.limit_variable);
  }
  return false;
}

void destroy_team(TeamHandle handle) {
  Slot& slot = slot_of(handle);
  check(gshmem_team_destroy(slot.team));
  slot.handle = nullptr;
  slot.team = nullptr;
}

}  // namespace gshmem::compat
