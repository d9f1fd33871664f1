// SPDX-License-Identifier: MIT
// The barrier of one group of a team's tree. The flag that a member sets is its packed call, so
// every barrier compares the members' calls at no cost. A member that can take the direct path also
// sends the places of its buffers.
#pragma once

#include <gshmem/detail/signature.hpp>
#include <gshmem/device/fabric.hpp>

namespace gshmem::detail {

// What must be equal on all members for the direct path. None that is in use is 0.
struct Places {
  uint64_t at[max_places];
};

GSHMEM_DEVICE int places_in(Collective kind) {
  if (kind == Collective::reduce || kind == Collective::alltoall_strided) return 2;
  return kind == Collective::alltoallv ? 3 : kind == Collective::barrier ? 0 : 1;
}

// What a member brings to a barrier.
struct Offer {
  PackedCall call;
  Path path;
  int n_places;  // 0 if no member can be offering any
  Places places;
};

// A member is at most one barrier ahead, so two flags that alternate are enough.
GSHMEM_DEVICE Flag& flag_in(TeamMemory& memory, int level, unsigned sender, PackedCall stamped) {
  return memory.flags[level][sender][stamped.bits % 2];
}

// Describes a long wait for a member, and fails the job if that member has made another call. The
// polling loops then need only test for equality.
GSHMEM_DEVICE_OUTLINED inline AwaitedWord check_member(TeamMemory* memory, int level,
                                                       unsigned index, PackedCall mine) {
  const TeamState& state = memory->state;
  const PackedCall theirs{load<Order::relaxed>(&flag_in(*memory, level, index, mine).call)};
  if (theirs.stamp() == mine.stamp() && !theirs.matches(mine)) {
    raise(state, Fault::calls_differ, reinterpret_cast<const void*>(mine.bits), theirs.bits,
          state.job_pes[state.levels[level].pes[index]]);
  }
  return awaited_member(level, index);
}

// Calls `set(word, value)` for each word of a flag that the offer fills.
template <class Set>
GSHMEM_DEVICE void announce(Flag& flag, PackedCall stamped, const Offer& offer, Set set) {
  GSHMEM_UNROLL
  for (int k = 0; k < max_places; ++k) {
    if (k < offer.n_places && offer.path == Path::direct) set(&flag.places[k], offer.places.at[k]);
  }
  set(&flag.call, stamped.bits);
}

// One poll. Places have no stamp, so their reader clears them; the next barrier orders that.
GSHMEM_DEVICE bool has_arrived(Flag& flag, PackedCall mine, const Offer& offer, bool& alike) {
  Places places{};
  GSHMEM_UNROLL
  for (int k = 0; k < max_places; ++k) {
    if (k < offer.n_places) places.at[k] = load<Order::relaxed>(&flag.places[k]);
  }
  const PackedCall theirs{load<Order::acquire>(&flag.call)};
  if (!theirs.matches(mine)) return false;
  const int n_places = theirs.path() == Path::direct ? offer.n_places : 0;
  GSHMEM_UNROLL
  for (int k = 0; k < max_places; ++k) {
    if (k < n_places && places.at[k] == 0) return false;
  }
  GSHMEM_UNROLL
  for (int k = 0; k < max_places; ++k) {
    if (k >= n_places) continue;
    alike = alike && places.at[k] == offer.places.at[k];
    store<Order::relaxed, uint64_t>(&flag.places[k], 0);
  }
  alike = alike && theirs.path() == offer.path;
  return true;
}

GSHMEM_DEVICE void set_mapped(uint64_t* word, uint64_t value) {
  store<Order::relaxed>(word, value);
}

// For a team with members that only the network reaches. The threads wait together, since they may
// have to run its work items.
template <class Group>
GSHMEM_DEVICE_OUTLINED Path remote_barrier(TeamMemory* team_memory, Group group, int number,
                                           Offer offer) {
  TeamMemory& memory = *in_global_memory(team_memory);
  Level& level = memory.state.levels[number];
  const auto size = static_cast<unsigned>(level.size);
  const auto index = static_cast<unsigned>(level.index);
  group.sync();
  quiet_remote(&memory.state, group);
  gather_writes(group);
  const PackedCall mine = offer.call.stamped(level.epoch, offer.path);
  GSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < size; i += group.size()) {
    if (i == index) continue;
    release_fence();
    TeamMemory* const peer = level.peers[i];
    Flag& flag = flag_in(peer != nullptr ? *peer : memory, number, index, mine);
    announce(flag, mine, offer, [&](uint64_t* word, uint64_t value) {
      if (peer != nullptr) return set_mapped(word, value);
      const Command set{Command::update, 0, sizeof value, uint8_t(Atomic::set), level.pes[i]};
      ask_host(&memory.state, {address_of(word), value, 0, set});
    });
  }
  unsigned next = group.rank();
  bool alike = true;
  const auto all_arrived = [&] {
    GSHMEM_NO_UNROLL
    for (; next < size; next += group.size()) {
      if (next == index) continue;
      if (!has_arrived(flag_in(memory, number, next, mine), mine, offer, alike)) return false;
    }
    return true;
  };
  const auto describe = [&] { return check_member(&memory, number, next, mine); };
  if (!spin(memory.state, group, next < size, all_arrived, describe)) return Path::failed;
  if (group.rank() == 0) ++level.epoch;
  return group.all(alike) ? offer.path : Path::restart;
}

// Completes the threads' operations and waits for the members on a level, a thread for each.
// Returns the offer's path if all have made the same offer.
template <class Group>
GSHMEM_DEVICE Path group_barrier(const Handle& handle, Group group, int number,
                                 const Offer& offer) {
  if (__builtin_expect(handle.remote != 0, 0)) {
    return remote_barrier(handle.memory, group, number, offer);
  }
  TeamMemory& memory = *in_global_memory(handle.memory);
  Level& level = memory.state.levels[number];
  const auto size = static_cast<unsigned>(handle.flat != 0 ? handle.n_pes : level.size);
  const auto index = static_cast<unsigned>(handle.flat != 0 ? handle.my_pe : level.index);
  const unsigned rank = group.rank();
  gather_writes(group);
  uint32_t epoch = 0;
  bool arrived = true;
  bool alike = true;
  if (rank < size) {
    // Loaded before the fence, so that they arrive while it drains.
    epoch = level.epoch;
    TeamMemory* const first = level.peers[rank];
    release_fence();
    const PackedCall mine = offer.call.stamped(epoch, offer.path);
    GSHMEM_NO_UNROLL
    for (unsigned i = rank; i < size; i += group.size()) {
      if (i == index) continue;
      TeamMemory& peer = *in_global_memory(i == rank ? first : level.peers[i]);
      announce(flag_in(peer, number, index, mine), mine, offer,
               [](uint64_t* word, uint64_t value) { set_mapped(word, value); });
    }
    GSHMEM_NO_UNROLL
    for (unsigned i = rank; i < size && arrived; i += group.size()) {
      if (i == index) continue;
      Flag& flag = flag_in(memory, number, i, mine);
      arrived = spin(
          handle, [&] { return has_arrived(flag, mine, offer, alike); },
          [&] { return check_member(&memory, number, i, mine); });
    }
  }
  const bool agreed = group.all(arrived && alike);
  if (__builtin_expect(!agreed, 0) && !group.all(arrived)) return Path::failed;
  if (rank == 0) level.epoch = epoch + 1;
  return agreed ? offer.path : Path::restart;
}

}  // namespace gshmem::detail
