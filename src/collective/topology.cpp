#include "collective/topology.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>

namespace gshmem::impl {
namespace {

using Members = std::vector<int>;

// A set for each label, or one set once no label has two members left.
std::vector<Members> sets_by_label(const Members& members, const std::vector<int>& labels) {
  std::map<int, size_t> index_of_label;
  std::vector<Members> sets;
  for (const int member : members) {
    const size_t index = index_of_label.try_emplace(labels[member], sets.size()).first->second;
    if (index == sets.size()) sets.emplace_back();
    sets[index].push_back(member);
  }
  if (sets.size() == members.size()) return {members};
  return sets;
}

}  // namespace

std::vector<Members> form_groups(const Members& members, const std::vector<int>& labels,
                                 int radix) {
  std::vector<Members> groups;
  for (const Members& set : sets_by_label(members, labels)) {
    const auto size = std::ssize(set);
    const auto count = (size + radix - 1) / radix;
    for (ptrdiff_t i = 0; i < count; ++i) {
      groups.emplace_back(set.begin() + size * i / count, set.begin() + size * (i + 1) / count);
    }
  }
  return groups;
}

Topology::Topology(std::vector<int> pes, const std::vector<int>& labels, int me, int most_in_group)
    : job_pes(std::move(pes)), my_pe(me), radix(most_in_group), nodes(labels, me) {
  if (nodes.count() > 1) return;
  Members remaining(job_pes.size());
  std::iota(remaining.begin(), remaining.end(), 0);
  do {
    Members leaders;
    for (Members& members : form_groups(remaining, labels, radix)) {
      leaders.push_back(members[0]);
      if (const auto mine = std::ranges::find(members, me); mine != members.end()) {
        const auto index = static_cast<int>(mine - members.begin());
        groups.push_back({std::move(members), index});
      }
    }
    remaining = std::move(leaders);
    ++height;
  } while (remaining.size() > 1);
}

}  // namespace gshmem::impl
