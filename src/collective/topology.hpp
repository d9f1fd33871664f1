// Who is in a team, on which nodes, and this PE's place in the tree that its kernels follow on one
// node.
#pragma once

#include <vector>

#include "collective/nodes.hpp"

namespace gshmem::impl {

// As few groups as the radix allows, of nearly equal sizes. Members with one label come together
// before any group mixes labels.
std::vector<std::vector<int>> form_groups(const std::vector<int>& members,
                                          const std::vector<int>& labels, int radix);

// The members that exchange data directly on one level of the tree.
struct Group {
  std::vector<int> members;
  int index = 0;  // this PE's
};

struct Topology {
  // `pes` are the members' numbers in the job, and `labels` are equal for those of one node.
  Topology(std::vector<int> pes, const std::vector<int>& labels, int me, int most_in_group);

  [[nodiscard]] int size() const { return static_cast<int>(job_pes.size()); }
  [[nodiscard]] int my_job_pe() const { return job_pes[my_pe]; }
  [[nodiscard]] int levels() const { return static_cast<int>(groups.size()); }
  [[nodiscard]] bool flat() const { return height == 1; }
  [[nodiscard]] bool reaches_top() const { return levels() == height; }

  std::vector<int> job_pes;
  int my_pe;
  int radix;
  Nodes nodes;
  int height = 0;
  std::vector<Group> groups;  // from level 0 up, for as long as this PE leads its group
};

// The part of an executor of <gshmem/detail/algorithms.hpp> that describes the team.
class TopologyView {
 public:
  explicit TopologyView(const Topology& topology) : topology_(topology) {}

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] int my_pe() const { return topology_.my_pe; }
  [[nodiscard]] int n_pes() const { return topology_.size(); }
  [[nodiscard]] int radix() const { return topology_.radix; }
  [[nodiscard]] bool flat() const { return topology_.flat(); }
  [[nodiscard]] int levels() const { return topology_.levels(); }
  [[nodiscard]] bool reaches_top() const { return topology_.reaches_top(); }
  [[nodiscard]] int group_size(int level) const {
    return static_cast<int>(topology_.groups[level].members.size());
  }
  [[nodiscard]] int group_index(int level) const { return topology_.groups[level].index; }
  [[nodiscard]] int member(int level, int index) const {
    return topology_.groups[level].members[index];
  }
  [[nodiscard]] int job_pe(int pe) const { return topology_.job_pes[pe]; }

 private:
  const Topology& topology_;
};

}  // namespace gshmem::impl
