// Whom a host collective waits for. Only the waits nearest to a late member are reported as
// warnings, so that a large team does not bury its name.
#include "bootstrap/deadline.hpp"
#include "collective/host_executor.hpp"

namespace gshmem::impl {

Awaited HostExecutor::describe() const {
  const auto steps = schedule().steps();
  if (next_ < steps.size() && !is_disputed_) {
    const Schedule::Step& step = steps[next_];
    if (const auto* poll = std::get_if<step::Poll>(&step)) return describe(*poll);
    if (const auto* await = std::get_if<step::Await>(&step)) return describe(*await);
    if (const auto* send = std::get_if<step::Send>(&step)) {
      return router().network()->describe_wait(workspace_.job_pe(send->pe));
    }
  } else if (!receipts_.empty()) {
    return router().network()->describe_wait(receipts_.back().pe);
  }
  return {{}, "the copies of a collective to end", 1};
}

Awaited HostExecutor::awaiting(std::vector<int> pes, bool compares, bool has_subtree) const {
  const bool is_entering = compares && operation_ < Operation::inner;
  // Without any, all have arrived at the last moment.
  const char* subject = pes.empty() ? "the last PEs" : "";
  return {std::move(pes),
          concat(subject, has_subtree ? ", or a PE in its subtree, to " : " to ",
                 is_entering ? concat("enter ", name_of(operation_)) : "go on with a collective",
                 " in the team of ", pe_list(workspace_.topology().job_pes))};
}

Awaited HostExecutor::describe(const step::Poll& step) const {
  const NodeTree& tree = schedule().tree();
  const Nodes& nodes = schedule().nodes();
  std::vector<int> pes;
  int depth = INT_MAX;
  for (const int other : step.local_ranks) {
    if (has_posted(other, step) || tree.depths[other] > depth) continue;
    if (std::exchange(depth, tree.depths[other]) != depth) pes.clear();
    pes.push_back(workspace_.neighbours()[other]);
  }
  if (pes.empty()) depth = 0;
  // These have entered, and wait for the top of the tree or for other nodes.
  const bool is_released = step.slot == Slots::first_release || step.slot == Slots::later_release;
  const bool follows_network = nodes.count() > 1 && step.slot <= Slots::later_arrival;
  const bool is_relayed = is_released || follows_network;
  Awaited awaited = awaiting(std::move(pes), step.compares, depth > 0 || is_relayed);
  awaited.relay_depth = is_relayed ? tree.height + nodes.butterfly_steps() + 2 : depth;
  awaited.is_relayed = is_relayed;
  return awaited;
}

Awaited HostExecutor::describe(const step::Await& step) const {
  const Nodes& nodes = schedule().nodes();
  const int theirs = nodes.node_of(step.pe);
  const int bit = std::max(step.slot - Slots::twin - 1, 0);
  const bool is_alone = nodes.members(theirs).size() == 1;
  const bool sits_out = step.slot == Slots::twin && theirs < nodes.mine();
  const bool has_subtree = !is_alone || bit > 0 || sits_out ||
                           (step.slot > Slots::twin && nodes.rank_of(theirs) < nodes.twins());
  Awaited awaited = awaiting({workspace_.job_pe(step.pe)}, step.slot != Slots::none, has_subtree);
  if (has_subtree) {
    awaited.relay_depth = schedule().tree().height + (sits_out ? nodes.butterfly_steps() + 1 : bit);
  }
  // All ranks on this side of a step wait for the same ones.
  awaited.is_relayed = sits_out || nodes.rank_of(nodes.mine()) % (1 << bit) != 0;
  return awaited;
}

}  // namespace gshmem::impl
