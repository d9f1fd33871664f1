#include "collective/schedule.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace gshmem::impl {

// On a node both stages stay in the cache. Between nodes they must fill the links, and hold an
// element for every member many times over.
size_t Schedule::room_for(const Topology& topology) {
  const size_t n_pes = topology.size();
  return topology.nodes.count() == 1 ? std::max(size_t{128} << 10, 256 * n_pes)
                                     : std::max(size_t{4} << 20, 2048 * n_pes);
}

size_t Schedule::stage_bytes(const Topology& topology, size_t room) {
  const size_t padding = 4096 + size_t{512} * topology.nodes.count();
  return detail::round_up(Slots::data_offset + room + padding, 4096);
}

Schedule::Schedule(const Topology& topology, NodeTree tree, std::vector<char*> stages, size_t room)
    : topology_(topology),
      tree_(std::move(tree)),
      stages_(std::move(stages)),
      room_(room),
      stage_bytes_(stage_bytes(topology, room)) {}

char* Schedule::take(size_t bytes) {
  const size_t start = bytes <= Slots::inline_bytes ? detail::round_up(taken_, Slots::inline_bytes)
                                                    : detail::round_up(taken_, Slots::bytes);
  taken_ = start + bytes;
  if (taken_ > stage_bytes_) fail(GSHMEM_ERR_SYSTEM, "an algorithm has outgrown its stage");
  return stages_[nodes().local_rank()] + turn_ + start;
}

void Schedule::send(int pe, void* dest, const void* source, const detail::Shape& shape, int slot) {
  if (nodes().node_of(pe) != nodes().mine()) {
    steps_.emplace_back(step::Send{pe, is_comparing() ? slot : Slots::none, dest, source, shape});
    return;
  }
  const auto members = nodes().members(nodes().mine());
  const auto local_rank = static_cast<int>(std::ranges::lower_bound(members, pe) - members.begin());
  copy(at(local_rank, static_cast<char*>(dest)), source, shape);
  steps_.emplace_back(step::Send{pe, Slots::none, nullptr, nullptr, {}});
}

void Schedule::sync_node() {
  const bool compares = is_comparing();
  if (nodes().local_size() > 1) {
    // Others may still read the header of a stage's first sync when the second is posted.
    const bool is_first = std::exchange(is_first_sync_, false);
    const int arrival = is_first ? Slots::first_arrival : Slots::later_arrival;
    const int release = is_first ? Slots::first_release : Slots::later_release;
    const bool leads = !tree_.children.empty();
    ++syncs_;
    if (leads) steps_.emplace_back(step::Poll{tree_.children, arrival, syncs_, compares});
    steps_.emplace_back(step::Post{arrival, syncs_, compares});
    steps_.emplace_back(
        step::Poll{tree_.above, tree_.is_top ? arrival : release, syncs_, compares});
    if (leads) steps_.emplace_back(step::Post{release, syncs_, compares});
  }
  if (compares && --syncs_to_verdict_ == 0) {
    steps_.emplace_back(step::Verdict{});
    syncs_at_verdict_ = syncs_;
  }
}

}  // namespace gshmem::impl
