// The tree in which the members of a team on one node wait for each other. It carries no data, so
// no result depends on where the PEs run.
#pragma once

#include <vector>

#include "progress/affinity.hpp"

namespace gshmem::impl {

// One PE's place in it. All are local ranks.
struct NodeTree {
  // A group has at most `radix` members. If one is not enough, those that share a cache come
  // together first, and then those of a NUMA node.
  NodeTree(const std::vector<Locality>& localities, int me, int radix);

  std::vector<int> children;  // of all groups that this PE leads
  std::vector<int> above;     // its parent, or the others of the top group
  bool is_top = true;
  int height = 1;
  std::vector<int> depths;  // of each member's subtree
};

}  // namespace gshmem::impl
