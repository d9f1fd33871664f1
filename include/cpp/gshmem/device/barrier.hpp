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
  // In 32 bits, which takes fewer registers than three subscripts.
  const unsigned index = (level * max_radix + sender) * 2 + static_cast<unsigned>(stamped.bits % 2);
  return *reinterpret_cast<Flag*>(advance(memory.flags, index * unsigned{sizeof(Flag)}));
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

// One thread's part of a barrier, in few registers: its outlined members keep it in memory.
class OutlinedBarrier {
 public:
  GSHMEM_DEVICE OutlinedBarrier(TeamMemory* memory, int level, const Offer& offer)
      : memory_(memory), level_(level), offer_(offer) {}

  // Completes the threads' operations and waits for the members on the level. Returns the offer's
  // path if all have made the same offer.
  template <class Group>
  GSHMEM_DEVICE Path run(Group threads) {
    threads.sync();
    if (!begin(threads.rank(), threads.size())) return Path::failed;
    gather_writes(threads);
    send_flags();
    return wait(threads);
  }

  // Takes over from a thread that has set its flags, and waits for the member `sender`.
  template <class Group>
  GSHMEM_DEVICE Path resume(Group threads, unsigned sender, bool alike) {
    alike_ = alike;
    return begin(sender, threads.size()) ? wait(threads) : Path::failed;
  }

 private:
  [[nodiscard]] GSHMEM_DEVICE TeamMemory& memory() const { return *in_global_memory(memory_); }
  [[nodiscard]] GSHMEM_DEVICE Level& group() const { return memory().state.levels[level_]; }

  // The thread serves the member `first`, and every `step`th after it.
  GSHMEM_DEVICE_OUTLINED bool begin(unsigned first, unsigned step) {
    receiver_ = sender_ = static_cast<int>(first);
    step_ = static_cast<int>(step);
    size_ = group().size;
    index_ = group().index;
    epoch_ = group().epoch;
    mine_ = offer_.call.stamped(epoch_, offer_.path);
    return epoch_ != broken_epoch;
  }

  GSHMEM_DEVICE_OUTLINED void send_flags() {
    if (receiver_ < size_) release_fence();
    GSHMEM_NO_UNROLL
    for (; receiver_ < size_; receiver_ += step_) {
      if (receiver_ == index_) continue;
      announce(flag_in(*group().peers[receiver_], level_, index_, mine_), mine_, offer_);
    }
  }

  GSHMEM_DEVICE_OUTLINED bool all_have_arrived() {
    GSHMEM_NO_UNROLL
    for (; sender_ < size_; sender_ += step_) {
      if (sender_ == index_) continue;
      if (!has_arrived(flag_in(memory(), level_, sender_, mine_), mine_, offer_, alike_))
        return false;
    }
    return true;
  }

  // The threads wait together, since they may have to run the network's work items.
  template <class Group>
  GSHMEM_DEVICE_OUTLINED Path wait(Group threads) {
    const bool arrived = spin(
        &memory_->state, threads, true, [&] { return all_have_arrived(); },
        [&] { return check_member(memory_, level_, sender_, mine_); });
    if (!arrived) return give_up(memory(), threads);
    if (threads.rank() == 0) group().epoch = next_epoch(epoch_);
    return threads.all(alike_) ? offer_.path : Path::restart;
  }

  TeamMemory* memory_;
  int level_;
  Offer offer_;
  bool alike_ = true;
  // begin() sets these.
  int receiver_, sender_, step_, size_, index_;
  uint32_t epoch_;
  PackedCall mine_;
};

// The same for a flat team, with a thread for each member. Only a brief wait is in line.
template <class Group>
GSHMEM_DEVICE Path flat_barrier(const Handle& handle, Group group, const Offer& offer) {
  TeamMemory& memory = *in_global_memory(handle.memory);
  Level& level = memory.state.levels[0];
  const auto size = static_cast<unsigned>(handle.n_pes);
  const auto index = static_cast<unsigned>(handle.my_pe);
  const unsigned rank = group.rank();
  gather_writes(group);
  uint32_t epoch = 0;
  unsigned sender = rank;
  bool arrived = true;
  bool alike = true;
  if (rank < size) {
    // Loaded before the fence, so that they arrive while it drains.
    epoch = level.epoch;
    TeamMemory* peer = level.peers[rank];
    release_fence();
    const PackedCall mine = offer.call.stamped(epoch, offer.path);
    arrived = epoch != broken_epoch;
    GSHMEM_NO_UNROLL
    for (unsigned i = rank; arrived; peer = level.peers[i]) {
      if (i != index) announce(flag_in(*in_global_memory(peer), 0, index, mine), mine, offer);
      i += group.size();
      if (i >= size) break;
    }
    GSHMEM_NO_UNROLL
    while (arrived && sender < size) {
      Flag& flag = flag_in(memory, 0, sender, mine);
      arrived = sender == index || poll([&] { return has_arrived(flag, mine, offer, alike); });
      if (arrived) sender += group.size();
    }
  }
  const bool agreed = group.all(arrived && alike);
  if (__builtin_expect(!agreed, 0) && !group.all(arrived)) {
    return OutlinedBarrier(handle.memory, 0, offer).resume(group, sender, alike);
  }
  if (rank == 0) level.epoch = next_epoch(epoch);
  return agreed ? offer.path : Path::restart;
}

}  // namespace gshmem::detail
