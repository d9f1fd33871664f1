#include "collective/nodes.hpp"

#include <algorithm>
#include <unordered_map>

namespace gshmem::impl {

Nodes::Nodes(const std::vector<int>& labels, int my_pe) : nodes_(labels.size()) {
  std::unordered_map<int, int> numbers;
  std::vector<std::vector<int>> members;
  for (int pe = 0; pe < std::ssize(labels); ++pe) {
    nodes_[pe] = numbers.try_emplace(labels[pe], count_).first->second;
    if (nodes_[pe] == count_) members.resize(++count_);
    if (pe == my_pe) local_rank_ = static_cast<int>(members[nodes_[pe]].size());
    members[nodes_[pe]].push_back(pe);
  }
  local_size_ = static_cast<int>(members[nodes_[my_pe]].size());
  const auto [smallest, largest] = std::ranges::minmax_element(members, {}, std::ranges::size);
  fewest_ = static_cast<int>(smallest->size());
  most_ = static_cast<int>(largest->size());
  ascending_ = order(members, my_pe, false);
  bit_reversed_ = order(members, my_pe, true);
}

int Nodes::reversed(int rank) const {
  int result = 0;
  for (int bit = 0; bit < butterfly_steps(); ++bit) result = result << 1 | (rank >> bit & 1);
  return result;
}

NodeOrder Nodes::order(const std::vector<std::vector<int>>& members, int my_pe,
                       bool is_reversed) const {
  NodeOrder order;
  const auto length = [](const std::vector<int>& list) { return static_cast<int>(list.size()); };
  for (int position = 0; position < 1 << butterfly_steps(); ++position) {
    const int rank = is_reversed ? reversed(position) : position;
    order.ranks.push_back(length(order.starts));
    for (int node = first_of(rank); node < first_of(rank + 1); ++node) {
      if (node == nodes_[my_pe]) order.my_node = length(order.starts);
      order.starts.push_back(length(order.pes));
      for (const int pe : members[node]) {
        if (pe == my_pe) order.my_pe = length(order.pes);
        if (order.pes.empty() || order.pes.back() + 1 != pe)
          order.runs.push_back(length(order.pes));
        order.pes.push_back(pe);
      }
    }
  }
  order.ranks.push_back(count_);
  order.starts.push_back(length(order.pes));
  order.runs.push_back(length(order.pes));
  return order;
}

}  // namespace gshmem::impl
