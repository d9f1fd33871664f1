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

  [[nodiscard]] GSHMEM_DEVICE int places_sent() const {
    return path == Path::direct ? n_places : 0;
  }
};

// A member is at most one barrier ahead, so two flags that alternate are enough.
GSHMEM_DEVICE Flag& flag_in(TeamMemory& memory, int level, unsigned sender, PackedCall stamped) {
  return memory.flags[level][sender][stamped.bits % 2];
}

GSHMEM_DEVICE uint32_t next_epoch(uint32_t epoch) { return (epoch + 1) % 4; }

// A member that has given up a wait is out of step. It takes part in no later barrier, where its
// flags could pass for those that the others still await.
template <class Group>
GSHMEM_DEVICE Path give_up(TeamMemory& memory, Group group) {
  if (group.rank() != 0) return Path::failed;
  GSHMEM_NO_UNROLL
  for (Level& level : memory.state.levels) level.epoch = broken_epoch;
  return Path::failed;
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

GSHMEM_DEVICE void announce(Flag& flag, PackedCall stamped, const Offer& offer) {
  GSHMEM_UNROLL
  for (int k = 0; k < max_places; ++k) {
    if (k < offer.places_sent()) store<Order::relaxed>(&flag.places[k], offer.places.at[k]);
  }
  store<Order::relaxed>(&flag.call, stamped.bits);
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

// One thread's part of a barrier in a team with members that only the network reaches. Nested calls
// add up their registers, and every kernel would pay. So its outlined members keep it in memory,
// and none of them calls the proxy.
class RemoteBarrier {
 public:
  GSHMEM_DEVICE RemoteBarrier(TeamMemory* memory, int level, const Offer& offer, unsigned rank,
                              unsigned threads)
      : memory_(memory),
        level_(level),
        offer_(offer),
        step_(static_cast<int>(threads)),
        receiver_(static_cast<int>(rank)),
        sender_(receiver_) {}

  template <class Group>
  GSHMEM_DEVICE Path run(Group threads) {
    threads.sync();
    if (group().epoch == broken_epoch) return Path::failed;
    quiet_remote(&memory_->state, threads);
    gather_writes(threads);
    GSHMEM_NO_UNROLL
    while (next_request()) ask_host(&memory_->state, request_);
    return wait(threads);
  }

 private:
  [[nodiscard]] GSHMEM_DEVICE Level& group() const { return memory_->state.levels[level_]; }
  [[nodiscard]] GSHMEM_DEVICE PackedCall mine() const {
    return offer_.call.stamped(group().epoch, offer_.path);
  }

  // Sets the flags of mapped members, up to the next word that the proxy must set.
  GSHMEM_DEVICE_OUTLINED bool next_request() {
    GSHMEM_NO_UNROLL
    for (; receiver_ < group().size; receiver_ += step_, word_ = 0) {
      if (receiver_ == group().index || word_ > offer_.places_sent()) continue;
      if (word_ == 0) release_fence();
      if (TeamMemory* const peer = group().peers[receiver_]) {
        announce(flag_in(*peer, level_, group().index, mine()), mine(), offer_);
        continue;
      }
      const Flag& flag = flag_in(*memory_, level_, group().index, mine());
      const bool is_call = word_ == offer_.places_sent();
      request_ = {address_of(is_call ? &flag.call : &flag.places[word_]),
                  is_call ? mine().bits : offer_.places.at[word_],
                  0,
                  {Command::update, 0, sizeof flag.call, static_cast<uint8_t>(Atomic::set),
                   group().pes[receiver_]}};
      ++word_;
      return true;
    }
    return false;
  }

  GSHMEM_DEVICE_OUTLINED bool poll() {
    GSHMEM_NO_UNROLL
    for (; sender_ < group().size; sender_ += step_) {
      if (sender_ == group().index) continue;
      Flag& flag = flag_in(*memory_, level_, sender_, mine());
      if (!has_arrived(flag, mine(), offer_, alike_)) return false;
    }
    return true;
  }

  // The threads wait together, since they may have to run the network's work items.
  template <class Group>
  GSHMEM_DEVICE_OUTLINED Path wait(Group threads) {
    const bool arrived = spin(
        memory_->state, threads, true, [&] { return poll(); },
        [&] { return check_member(memory_, level_, sender_, mine()); });
    if (!arrived) return give_up(*memory_, threads);
    if (threads.rank() == 0) group().epoch = next_epoch(group().epoch);
    return threads.all(alike_) ? offer_.path : Path::restart;
  }

  TeamMemory* memory_;
  int level_;
  Offer offer_;
  int step_;
  int receiver_;
  int sender_;
  int word_ = 0;
  bool alike_ = true;
  Request request_{};
};

// Completes the threads' operations and waits for the members on a level, a thread for each.
// Returns the offer's path if all have made the same offer.
template <class Group>
GSHMEM_DEVICE Path group_barrier(const Handle& handle, Group group, int number,
                                 const Offer& offer) {
  if (__builtin_expect(handle.remote != 0, 0)) {
    return RemoteBarrier(handle.memory, number, offer, group.rank(), group.size()).run(group);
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
    arrived = epoch != broken_epoch;
    GSHMEM_NO_UNROLL
    for (unsigned i = rank; i < size && arrived; i += group.size()) {
      if (i == index) continue;
      TeamMemory& peer = *in_global_memory(i == rank ? first : level.peers[i]);
      announce(flag_in(peer, number, index, mine), mine, offer);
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
  if (__builtin_expect(!agreed, 0) && !group.all(arrived)) return give_up(memory, group);
  if (rank == 0) level.epoch = next_epoch(epoch);
  return agreed ? offer.path : Path::restart;
}

}  // namespace gshmem::detail
