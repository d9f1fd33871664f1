// Teams that no machine here could run: the node of each of their members.
#pragma once

#include <numeric>
#include <vector>

#include "collective/topology.hpp"

namespace gshmem::impl {

using Placement = std::vector<int>;

template <class NodeOf>
Placement place(int n_pes, NodeOf node_of) {
  Placement nodes(n_pes);
  for (int pe = 0; pe < n_pes; ++pe) nodes[pe] = node_of(pe);
  return nodes;
}

inline Placement in_blocks(int n_pes, int per_node) {
  return place(n_pes, [&](int pe) { return pe / per_node; });
}

inline Placement interleaved(int n_pes, int n_nodes) {
  return place(n_pes, [&](int pe) { return n_nodes - 1 - pe % n_nodes; });
}

// One node has a third of the PEs, some have a few, and the rest one each.
inline Placement uneven(int n_pes) {
  return place(n_pes, [](int pe) {
    return pe % 3 == 1 ? 0 : pe % 3 == 2 ? 1 + pe % 97 : 100 + pe;
  });
}

inline Topology topology_of(int me, const Placement& nodes, int radix) {
  std::vector<int> pes(nodes.size());
  std::iota(pes.begin(), pes.end(), 0);
  return {std::move(pes), nodes, me, radix};
}

}  // namespace gshmem::impl
