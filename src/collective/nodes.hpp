// A team's members by node, for the algorithms between nodes.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

namespace gshmem::impl {

// An order of the nodes, in which their parts of an array lie side by side.
struct NodeOrder {
  // Each of the other three ends with the size of what it indexes.
  std::vector<int> pes;     // node by node
  std::vector<int> starts;  // where each node starts in `pes`
  std::vector<int> runs;    // where each run of consecutive PEs does
  std::vector<int> ranks;   // where each rank of the butterfly starts among the nodes
  int my_node = 0;
  int my_pe = 0;
};

class Nodes {
 public:
  // `labels` are equal for members of one node. Nodes are numbered by their first members.
  Nodes(const std::vector<int>& labels, int my_pe);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int mine() const { return ascending_.my_node; }
  [[nodiscard]] int node_of(int pe) const { return nodes_[pe]; }
  [[nodiscard]] std::span<const int> members(int node) const {
    const int* pes = ascending_.pes.data();
    return {pes + ascending_.starts[node], pes + ascending_.starts[node + 1]};
  }
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] int local_size() const { return local_size_; }
  // Members on one node.
  [[nodiscard]] int fewest() const { return fewest_; }
  [[nodiscard]] int most() const { return most_; }

  // In a butterfly, a power of two of ranks exchange with those that differ in one bit. The first
  // `twins` ranks have two nodes each, of which the second only talks to the first.
  [[nodiscard]] int butterfly_steps() const { return std::bit_width<unsigned>(count_) - 1; }
  [[nodiscard]] int twins() const { return count_ - (1 << butterfly_steps()); }
  [[nodiscard]] int rank_of(int node) const {
    return node < 2 * twins() ? node / 2 : node - twins();
  }
  [[nodiscard]] int first_of(int rank) const { return rank + std::min(rank, twins()); }

  [[nodiscard]] const NodeOrder& ascending() const { return ascending_; }
  // By the reversed bits of their ranks, so that each step of a recursive halving keeps a range.
  [[nodiscard]] const NodeOrder& bit_reversed() const { return bit_reversed_; }
  [[nodiscard]] int reversed(int rank) const;

 private:
  [[nodiscard]] NodeOrder order(const std::vector<std::vector<int>>& members, int my_pe,
                                bool is_reversed) const;

  std::vector<int> nodes_;  // by PE
  int count_ = 0;
  int local_rank_ = 0;
  int local_size_ = 0;
  int fewest_ = 0;
  int most_ = 0;
  NodeOrder ascending_;
  NodeOrder bit_reversed_;
};

}  // namespace gshmem::impl
