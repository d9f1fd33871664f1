#include "units/simulator.hpp"

#include "transport/ipc/load_store.hpp"

#include "harness/cmocka.h"

namespace gshmem::impl {

Simulator::Simulator(const Placement& placement, int radix, size_t room)
    : stage_bytes_(Schedule::stage_bytes(topology_of(0, placement, radix), room)),
      memory_(placement.size() * 2 * stage_bytes_) {
  for (int pe = 0; pe < std::ssize(placement); ++pe) {
    Member& member =
        *members_.emplace_back(std::make_unique<Member>(Member{topology_of(pe, placement, radix)}));
    const Nodes& nodes = member.topology.nodes;
    std::vector<char*> stages;
    std::vector<Locality> localities;
    for (const int other : nodes.members(nodes.mine())) {
      stages.push_back(stages_of(other));
      localities.push_back({other % 4, other % 2});
    }
    member.schedule.emplace(member.topology, NodeTree(localities, nodes.local_rank(), radix),
                            std::move(stages), room);
  }
}

bool Simulator::is_staged(const void* address) const {
  return detail::address_of(address) - detail::address_of(memory_.data()) < memory_.size();
}

void Simulator::finish(std::mt19937& random) {
  const auto n_pes = static_cast<int>(members_.size());
  for (int idle = 0; idle < n_pes;) {
    const int first = static_cast<int>(random() % n_pes);
    for (idle = 0; idle < n_pes; ++idle) {
      const int pe = (first + idle) % n_pes;
      bool has_moved = false;
      for (int steps = 1 << random() % 8; steps > 0 && advance(pe); --steps) has_moved = true;
      if (deliver(pe, random) || has_moved) break;
    }
  }
  for (const auto& member : members_) {
    if (!member->runs.empty()) fail_msg("PE %d waits for ever", member->topology.my_pe);
    for (const auto& [sender, slots] : member->signals) assert_int_equal(slots.size(), 0);
  }
}

bool Simulator::advance(int pe) {
  Member& member = *members_[pe];
  Schedule& schedule = *member.schedule;
  if (member.runs.empty()) return false;
  const Run& current = member.runs.front();
  if (!std::exchange(member.has_started, true)) {
    schedule.rewind(current.compares);
    member.has_verdict = !current.compares;
  }
  if (!std::exchange(member.has_round, true)) schedule.emit_round(current.emit);
  const bool is_cut_short = current.is_disputed && member.has_verdict;
  if (member.next < schedule.steps().size() && !is_cut_short) {
    if (!run(pe, schedule.steps()[member.next])) return false;
    ++member.next;
    return true;
  }
  if (!member.outgoing.empty()) return false;
  assert_true(member.has_verdict);
  member.has_round = false;
  member.next = 0;
  if (is_cut_short) schedule.cancel();
  if (is_cut_short || !schedule.has_more_rounds()) {
    member.has_started = false;
    member.runs.pop_front();
  }
  return true;
}

bool Simulator::run(int pe, const Schedule::Step& step) {
  Member& member = *members_[pe];
  const Schedule& x = *member.schedule;
  const auto flag = [&](int local_rank, int slot) -> uint64_t& {
    return *reinterpret_cast<uint64_t*>(x.slot(local_rank, slot));
  };
  if (const auto* copy = std::get_if<step::Copy>(&step)) {
    assert_true(member.has_verdict || is_staged(copy->dest));
    cpu_copy(copy->dest, copy->source, copy->shape);
  } else if (const auto* reduce = std::get_if<step::Reduce>(&step)) {
    const auto operands = x.operands(*reduce);
    std::vector<char> result(operands[0], operands[0] + reduce->bytes);
    if (reduce->inputs == 0) reduce->fold.fill_with_identity(result.data(), reduce->bytes);
    for (int i = 1; i < reduce->inputs; ++i) {
      reduce->fold.apply(result.data(), result.data(), operands[i], reduce->bytes);
    }
    for (char* output : operands.last(reduce->outputs)) {
      assert_true(member.has_verdict || is_staged(output));
      std::ranges::copy(result, output);
    }
  } else if (const auto* post = std::get_if<step::Post>(&step)) {
    flag(x.nodes().local_rank(), post->slot) = post->sync;
  } else if (const auto* poll = std::get_if<step::Poll>(&step)) {
    return std::ranges::all_of(poll->local_ranks,
                               [&](int other) { return flag(other, poll->slot) >= poll->sync; });
  } else if (const auto* send = std::get_if<step::Send>(&step)) {
    member.outgoing[send->pe].push_back(*send);
  } else if (const auto* await = std::get_if<step::Await>(&step)) {
    std::deque<int>& slots = member.signals[await->pe];
    if (slots.empty()) return false;
    assert_int_equal(slots.front(), await->slot);
    assert_int_equal(await->slot == Slots::none, member.has_verdict);
    slots.pop_front();
  } else {
    member.has_verdict = true;
  }
  return true;
}

bool Simulator::deliver(int pe, std::mt19937& random) {
  auto& outgoing = members_[pe]->outgoing;
  if (outgoing.empty()) return false;
  const auto link = std::next(outgoing.begin(), static_cast<int>(random() % outgoing.size()));
  const step::Send& send = link->second.front();
  if (send.shape.bytes() != 0) {
    cpu_copy(stages_of(send.pe) + (static_cast<char*>(send.dest) - stages_of(pe)), send.source,
             send.shape);
  }
  members_[send.pe]->signals[pe].push_back(send.slot);
  link->second.pop_front();
  if (link->second.empty()) outgoing.erase(link);
  return true;
}

}  // namespace gshmem::impl
