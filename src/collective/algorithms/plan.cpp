// The choice of an algorithm.
#include <algorithm>

#include "collective/algorithms/algorithms.hpp"

namespace gshmem::impl {
namespace {

using detail::Collective;

constexpr size_t kib = 1024;
constexpr size_t any_size = SIZE_MAX;

// The teams that a row is meant for.
enum class Suits {
  all,
  butterfly,  // a power of two of nodes, so that none sits out, or too many to visit each
  few_nodes,
  few_nodes_for_the_size,  // a chain has little to fill
  only_if_forced
};

struct Choice {
  Collective kind;
  Algorithm algorithm;
  size_t most_bytes;  // see size_of()
  Suits suits;
};

// Between nodes. The first row that applies is taken.
constexpr auto choices = std::to_array<Choice>({
    {Collective::reduce, Algorithm::recursive_doubling, 24 * kib, Suits::all},
    {Collective::reduce, Algorithm::halving_doubling, 256 * kib, Suits::all},
    {Collective::reduce, Algorithm::halving_doubling, any_size, Suits::butterfly},
    {Collective::reduce, Algorithm::ring, any_size, Suits::all},
    {Collective::reduce, Algorithm::pairwise, any_size, Suits::only_if_forced},

    {Collective::reduce_scatter, Algorithm::halving_doubling, 512 * kib, Suits::all},
    {Collective::reduce_scatter, Algorithm::pairwise, any_size, Suits::few_nodes},
    {Collective::reduce_scatter, Algorithm::halving_doubling, any_size, Suits::all},
    {Collective::reduce_scatter, Algorithm::ring, any_size, Suits::only_if_forced},

    {Collective::collect, Algorithm::recursive_doubling, 256 * kib, Suits::all},
    {Collective::collect, Algorithm::recursive_doubling, any_size, Suits::butterfly},
    {Collective::collect, Algorithm::ring, any_size, Suits::all},
    {Collective::collect, Algorithm::pairwise, any_size, Suits::only_if_forced},

    {Collective::broadcast, Algorithm::recursive_doubling, 256 * kib, Suits::all},
    {Collective::broadcast, Algorithm::ring, any_size, Suits::few_nodes_for_the_size},
    {Collective::broadcast, Algorithm::tree, any_size, Suits::all},

    {Collective::alltoall, Algorithm::bruck, 2 * kib, Suits::all},
    {Collective::alltoall, Algorithm::bruck, 16 * kib, Suits::few_nodes},
    {Collective::alltoall, Algorithm::pairwise, any_size, Suits::all},
});

// That of the whole array. Of an alltoall, what a member sends to one node.
size_t size_of(const Topology& topology, const HostCall& call) {
  const size_t bytes = call.shape.bytes();
  if (call.kind == Collective::alltoall) return bytes * topology.nodes.most();
  return call.scatters() || call.gathers() ? bytes * topology.size() : bytes;
}

bool suits(const Choice& choice, const Nodes& nodes, size_t bytes) {
  constexpr int few = 32;
  switch (choice.suits) {
    case Suits::all: return true;
    case Suits::butterfly: return nodes.twins() == 0 || nodes.count() > few;
    case Suits::few_nodes: return nodes.count() <= few;
    case Suits::few_nodes_for_the_size: return bytes / nodes.count() >= 512 * kib;
    default: return false;
  }
}

// These two pad every node to the largest, for which a very uneven team may have no room.
bool is_possible(const Topology& topology, const HostCall& call, Algorithm algorithm) {
  const Nodes& nodes = topology.nodes;
  if (algorithm == Algorithm::bruck) {
    return !call.strided && algorithms::bruck_footprint(nodes) <= Schedule::room_for(topology);
  }
  return call.kind != Collective::reduce_scatter || algorithm != Algorithm::pairwise ||
         int64_t{nodes.count()} * nodes.most() <= int64_t{16} * topology.size();
}

Algorithm choose(const Topology& topology, const HostCall& call, Algorithm forced) {
  const size_t bytes = size_of(topology, call);
  const auto is_candidate = [&](const Choice& choice) {
    return choice.kind == call.kind && is_possible(topology, call, choice.algorithm);
  };
  if (std::ranges::any_of(choices, [&](const Choice& choice) {
        return choice.algorithm == forced && is_candidate(choice);
      })) {
    return forced;
  }
  // Most of a large gather, or of a collect with a few large blocks, would travel for nothing.
  const bool is_sparse =
      call.kind == Collective::collect &&
      (call.is_rooted || (call.offsets != nullptr && call.offsets[topology.size()] < bytes / 4));
  if (is_sparse && bytes > 256 * kib) return Algorithm::pairwise;
  return std::ranges::find_if(choices,
                              [&](const Choice& choice) {
                                return is_candidate(choice) && bytes <= choice.most_bytes &&
                                       suits(choice, topology.nodes, bytes);
                              })
      ->algorithm;
}

Plan plan_on_node(const Topology& topology, const HostCall& call) {
  const size_t bytes = call.shape.bytes();
  const size_t n_pes = topology.size();
  // Beyond this, a second barrier costs less than the copy that symmetric buffers would save.
  Plan plan{.compares = bytes <= kib && (!call.scatters() || bytes * n_pes <= 16 * kib)};
  if (call.kind == Collective::reduce) {
    const bool is_one_shot = topology.flat() && bytes * (n_pes - 1) <= 8 * kib;
    plan.rails = is_one_shot ? 0 : static_cast<int>(std::clamp<size_t>(bytes / 256, 1, n_pes));
  }
  return plan;
}

}  // namespace

Plan plan_for(const Topology& topology, const HostCall& call, Algorithm forced) {
  const Nodes& nodes = topology.nodes;
  if (nodes.count() == 1) return plan_on_node(topology, call);
  if (call.is_scan()) return {};
  Plan plan{choose(topology, call, forced)};
  if (call.kind != Collective::alltoall) {
    constexpr int most_rails = 32;
    const size_t useful = std::min(size_of(topology, call) / (32 * kib), call.shape.bytes() / 256);
    plan.rails =
        static_cast<int>(std::clamp<size_t>(useful, 1, std::min(nodes.fewest(), most_rails)));
  }
  // Beyond this, a comparison of its own costs less than the copy out of the stage.
  const bool saves_copy = (call.kind == Collective::collect || call.kind == Collective::reduce) &&
                          size_of(topology, call) > 1024 * kib &&
                          algorithms::can_go_direct_between_nodes(nodes, call, plan);
  plan.compares = plan.rails == 1 && !saves_copy &&
                  (plan.algorithm == Algorithm::recursive_doubling ||
                   plan.algorithm == Algorithm::halving_doubling ||
                   (plan.algorithm == Algorithm::bruck && nodes.twins() == 0));
  return plan;
}

size_t most_footprint(const Topology& topology, const HostCall& call) {
  const Nodes& nodes = topology.nodes;
  if (call.kind == Collective::alltoall) return algorithms::bruck_footprint(nodes);
  if (call.kind == Collective::collect) return topology.size();
  const size_t blocks = call.scatters() ? static_cast<size_t>(nodes.count()) * nodes.most() : 1;
  return blocks * (std::bit_width<unsigned>(topology.size()) + 8);
}

void algorithms::staged(Schedule& x, const HostCall& call, const Plan& plan) {
  switch (call.kind) {
    case Collective::broadcast: return broadcast(x, call, plan);
    case Collective::collect:
      return plan.algorithm == Algorithm::pairwise ? collect_pairwise(x, call)
                                                   : collect(x, call, plan);
    case Collective::alltoall:
      return plan.algorithm == Algorithm::bruck ? alltoall_bruck(x, call)
                                                : alltoall_pairwise(x, call);
    case Collective::reduce: return reduce(x, call, plan);
    case Collective::reduce_scatter: return reduce_scatter(x, call, plan);
    default: return scan(x, call);
  }
}

}  // namespace gshmem::impl
