#include "collective/node_tree.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "collective/topology.hpp"

namespace gshmem::impl {
namespace {

bool has_pair(const std::vector<int>& members, const std::vector<int>& labels) {
  std::set<int> seen;
  return !std::ranges::all_of(members, [&](int one) { return seen.insert(labels[one]).second; });
}

}  // namespace

NodeTree::NodeTree(const std::vector<Locality>& localities, int me, int radix)
    : depths(localities.size()) {
  std::vector<int> caches;
  std::vector<int> numa_nodes;
  for (const Locality& locality : localities) {
    caches.push_back(locality.cache);
    numa_nodes.push_back(locality.numa_node);
  }
  std::vector<int> remaining(localities.size());
  std::iota(remaining.begin(), remaining.end(), 0);
  for (; std::ssize(remaining) > radix; ++height) {
    const bool by_cache = has_pair(remaining, caches);
    std::vector<int> leaders;
    for (const auto& group : form_groups(remaining, by_cache ? caches : numa_nodes, radix)) {
      leaders.push_back(group[0]);
      if (group.size() > 1) depths[group[0]] = height;
      if (group[0] == me) {
        children.insert(children.end(), group.begin() + 1, group.end());
      } else if (std::ranges::count(group, me) != 0) {
        above = {group[0]};
        is_top = false;
      }
    }
    remaining = std::move(leaders);
  }
  if (!is_top) return;
  above = std::move(remaining);
  std::erase(above, me);
}

}  // namespace gshmem::impl
