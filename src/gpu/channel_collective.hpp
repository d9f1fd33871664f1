// A stream's collective in a flat team, as one launch: see channel.hpp. C++17.
//
// Members whose buffers are symmetric, at the same places, make one move between two exchanges.
// Otherwise each member stages its source in its ring, a chunk for each exchange, and the others
// take it from there. If each takes only its share, they gather the shares after the next exchange.
#pragma once

#include <gshmem/device/collectives.hpp>

#include "gpu/channel.hpp"
#include "gpu/channel_moves.hpp"

namespace gshmem::impl {

struct ChannelCollective {
  static constexpr bool wide = false;

  enum Step : uint8_t { stage, take, gather, direct, offer_only };

  ChannelTeam team;
  // These are equal on all members. The sizes are of one member's block, and whole cache lines.
  size_t part_bytes;     // a channel's
  uint32_t chunk_bytes;  // what a slot takes
  uint32_t slot_bytes;
  size_t patience;  // the polls of channel 0 before it asks for the other channels
  uint8_t channels;
  bool is_shared;
  bool offers;  // the direct path would be worth its second exchange

  ChannelOffer offer;
  detail::AnyReducer reducer;
  detail::Call call;
  Move moves[offer_only];
  MemberTables tables;

  [[nodiscard]] size_t work() const { return call.shape.count; }
  [[nodiscard]] unsigned blocks() const { return channels; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group, unsigned block) const {
    uint64_t taken_over = 0;
    GSHMEM_NO_UNROLL
    for (unsigned index = block;; taken_over &= ~(uint64_t{1} << index)) {
      const End end = run_channel(group, index, index != block, taken_over);
      if (end == End::last_of_cancelled)
        return run_as_kernel(handle, group, team, channels, reducer, call);
      if (end == End::failed || taken_over == 0) return end != End::failed;
      GSHMEM_NO_UNROLL
      while ((taken_over >> index) % 2 == 0) ++index;
    }
  }

 private:
  enum class End { done, failed, last_of_cancelled };

  // The loop has one move and one exchange, so that all of it is in line: registers that are saved
  // across calls go to memory, which costs a grid more than a short call's data.
  template <class Group>
  GSHMEM_DEVICE End run_channel(Group group, unsigned index, bool has_posted,
                                uint64_t& taken_over) const {
    using Offers = typename Channel<Group>::Offers;
    using Wait = typename Channel<Group>::Wait;
    Channel<Group> channel(group, team, index);
    const size_t end = detail::smaller((index + 1) * part_bytes, call.shape.count);
    const bool is_symmetric = offer.source != 0;
    size_t at = index * part_bytes;
    Step step = is_symmetric || has_posted ? offer_only : stage;
    GSHMEM_NO_UNROLL
    for (bool is_first = true;;) {
      const size_t start = step == gather ? at - chunk_bytes : at;
      if (step != offer_only && start < end) {
        const size_t bytes =
            step == direct ? end - start : detail::smaller<size_t>(end - start, chunk_bytes);
        move(group, moves[step], {start, bytes}, 2 * index + channel.slot_to_fill());
      }
      if (step == take && is_shared && at != index * part_bytes) {
        step = gather;
        continue;
      }
      if (step == take || step == gather) {
        if (at + (is_shared ? 0 : chunk_bytes) >= end) return End::done;
        at += chunk_bytes;
        step = stage;
        continue;
      }

      if (channel.is_broken()) return End::failed;
      if (!has_posted || !is_first) {
        channel.post(tables.addresses[MemberTables::team_memory], offers && is_first, offer);
      }
      uint64_t handover = 0;
      const Wait wait = channel.wait(is_first ? patience : 0, handover);
      if (wait != Wait::over) return wait == Wait::failed ? End::failed : end_with(handover);
      const Offers found = is_first ? channel.compare(offers, offer) : Offers::alike;
      channel.pass();
      if (found == Offers::from_a_kernel) {
        constexpr uint64_t cancel = Handover::open | Handover::cancelled;
        return end_with(detail::once(group, [&] { return channel.handover().set(cancel); }));
      }
      if (handover != 0)
        taken_over = detail::once(group, [&] { return channel.handover().close(); });
      if (step == direct) return End::done;
      step = found != Offers::alike ? stage : is_first && is_symmetric ? direct : take;
      is_first = false;
    }
  }

  template <class Group>
  GSHMEM_DEVICE void move(Group group, const Move& how, detail::Range chunk, unsigned slot) const {
    const auto place = [&](MoveEnd::Part part) {
      if (part == MoveEnd::chunk) return chunk.offset;
      return size_t{(part == MoveEnd::slot_to_fill ? slot : slot ^ 1U) * slot_bytes};
    };
    Mover<Group>(group, tables, how, place(how.to.part), place(how.from.part))
        .run(reducer, chunk.bytes);
  }

  [[nodiscard]] GSHMEM_DEVICE End end_with(uint64_t handover) const {
    const uint64_t all = (uint64_t{1} << channels) - 1;
    return handover == (Handover::cancelled | all) ? End::last_of_cancelled : End::done;
  }

  template <class Group>
  GSHMEM_DEVICE_OUTLINED static bool run_as_kernel(detail::Handle handle, Group group,
                                                   ChannelTeam team, unsigned channels,
                                                   detail::AnyReducer reducer, detail::Call call) {
    GSHMEM_NO_UNROLL
    for (unsigned index = 0; index < channels; ++index) {
      const Channel<Group> channel(group, team, index);
      if (index != 0) channel.withdraw();
      if (index == 0 && group.rank() == 0) (void)channel.handover().close();
    }
    detail::StagingExecutor<Group> x(handle, group, team.call);
    detail::run_staged(x, reducer, call);
    return x.ok();
  }
};

}  // namespace gshmem::impl
