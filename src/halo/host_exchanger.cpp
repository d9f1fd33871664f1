#include "halo/host_exchanger.hpp"

#include <algorithm>

#include "support/halo_call.hpp"

namespace gshmem::impl::halo {
namespace {

HaloSide sent_side(HaloCall call) { return call.reduction != 0 ? halo_ghosts : halo_owned; }

std::atomic_ref<uint64_t> flag_at(char* address) {
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(address));
}

}  // namespace

HostExchanger::HostExchanger(const Members& team, const Pattern& pattern, size_t capacity,
                             size_t expected)
    : team_(team), links_(pattern.links) {
  std::vector<size_t> offsets;
  team.together([&] {
    size_t bytes = 0;
    for (const Link& link : links_) {
      const auto& [owned, ghosts] = link.cells;
      const size_t cells = detail::padded_cells(std::max(owned.size(), ghosts.size()));
      const Inbox inbox{bytes, cells, checked_product(cells, capacity),
                        !team.router().reaches(team.job_pe(link.pe)),
                        link.pe == team.me() && owned.lines_up_with(ghosts)};
      bytes += inbox.nth_slot(inbox.n_slots());
      send_order_.push_back(inboxes_.size());
      inboxes_.push_back(inbox);
    }
    // Those that have the longest way go first, and the members start with different neighbours.
    std::ranges::sort(send_order_, {}, [&](size_t i) {
      return std::tuple(!inboxes_[i].is_remote, links_[i].pe <= team.me(), links_[i].pe);
    });
    block_.emplace(team.scratch(), bytes + 1, Scratch::Commit::later);
    offsets.resize(team.size());
    for (size_t i = 0; i < links_.size(); ++i) {
      offsets[links_[i].pe] = block_->offset() + inboxes_[i].offset;
      inboxes_[i].own = team.in_scratch(offsets[links_[i].pe], team.me()).address();
      block_->commit({inboxes_[i].offset, inboxes_[i].nth_slot(0)});
    }
    commit(expected);
  });
  offsets = team.alltoall(offsets);
  team.together([&] {
    for (size_t i = 0; i < links_.size(); ++i) {
      const size_t offset = offsets[links_[i].pe];
      inboxes_[i].peers = team.in_scratch(offset, links_[i].pe);
      if (!inboxes_[i].is_remote) block_->reach(offset + inboxes_[i].outbox());
    }
  });
}

void HostExchanger::commit(size_t cell_bytes) {
  if (cell_bytes <= committed_) return;
  for (const Inbox& inbox : inboxes_) {
    for (size_t n = 0; n < inbox.n_slots(); ++n) {
      block_->commit({inbox.offset + inbox.nth_slot(n) + inbox.cells * committed_,
                      inbox.cells * (cell_bytes - committed_)});
    }
  }
  committed_ = cell_bytes;
}

void HostExchanger::send(const HostRound& round) {
  size_t cell_bytes = 0;
  for (const HaloField& field : round.fields) cell_bytes += field.bytes;
  commit(cell_bytes);
  ++epoch_;
  for (const size_t number : send_order_) send_link(number, round);
}

bool HostExchanger::goes_direct(size_t number, const HostRound& round) const {
  const auto is_whole = [](const HaloField& field) { return field.bytes == field.stride; };
  return inboxes_[number].is_direct && round.call.reduction == 0 && round.packed.empty() &&
         std::ranges::all_of(round.fields, is_whole);
}

void HostExchanger::send_link(size_t number, const HostRound& round) {
  const Inbox& inbox = inboxes_[number];
  if (goes_direct(number, round)) {
    const auto& [owned, ghosts] = links_[number].cells;
    for (const HaloField& field : round.fields) {
      owned.copy_to(ghosts, slice_of(field, halo_ghosts), slice_of(field, halo_owned));
    }
    return;
  }
  const auto at_peer = [&](size_t offset) {
    return Target{inbox.peers.location.plus(offset), inbox.peers.pe};
  };
  const Target slot = at_peer(inbox.slot(epoch_));
  char* const message = inbox.is_remote ? inbox.own + inbox.outbox() : slot.address();
  const HaloSide side = sent_side(round.call);
  size_t bytes = 0;
  for (const HaloField& field : round.fields) {
    const Cells& cells = cells_of(number, round, field, side);
    bytes = detail::round_up(bytes, 16);
    cells.pack(message + bytes, slice_of(field, side));
    bytes += cells.size() * field.bytes;
  }
  const Target flag = at_peer(Inbox::flag(epoch_));
  const uint64_t value = detail::flag_of(round.call, epoch_);
  if (!inbox.is_remote) return flag_at(flag.address()).store(value, std::memory_order_release);

  using net::Op;
  if (bytes != 0) {
    send_over_network(
        Op::transfer(net::OpKind::put, slot, message, {bytes}, Completion::untracked));
  }
  Op signal =
      Op::atomic(flag, {.op = Atomic::set, .operand = value}, nullptr, Completion::untracked);
  signal.is_ordered = true;
  send_over_network(signal);
}

void HostExchanger::send_over_network(net::Op op) {
  net::Network& network = *team_.router().network();
  net::Cursor cursor;
  team_.progress().wait_until([&] { return network.start(op, cursor, receipts_); },
                              [&] { return network.describe_wait(op.target.pe); });
}

void HostExchanger::receive(const HostRound& round) {
  const HaloSide side = sent_side(round.call) == halo_owned ? halo_ghosts : halo_owned;
  for (size_t number = 0; number < links_.size(); ++number) {
    if (goes_direct(number, round)) continue;
    await(number, round.call);
    const char* message = inboxes_[number].own + inboxes_[number].slot(epoch_);
    for (const HaloField& field : round.fields) {
      const Cells& cells = cells_of(number, round, field, side);
      if (side == halo_ghosts) {
        cells.unpack(slice_of(field, side), message);
      } else {
        cells.fold(slice_of(field, side), message,
                   fold_for({real_type_of(field), detail::op_of(round.call)}));
      }
      message += detail::round_up(cells.size() * field.bytes, 16);
    }
  }
  if (!receipts_.empty()) team_.router().network()->wait(receipts_);
}

void HostExchanger::await(size_t number, HaloCall call) const {
  const auto flag = flag_at(inboxes_[number].own + Inbox::flag(epoch_));
  const int pe = inboxes_[number].peers.pe;
  uint64_t theirs = 0;
  team_.progress().wait_until(
      [&] { return detail::has_epoch(theirs = flag.load(std::memory_order_acquire), epoch_); },
      [pe] { return halo_exchange_of(pe); });
  const uint64_t mine = detail::flag_of(call, epoch_);
  if (theirs == mine) return;
  fail(GSHMEM_ERR_ABORTED, describe_halo_difference(mine, team_.job_pe(team_.me()), theirs, pe));
}

}  // namespace gshmem::impl::halo
