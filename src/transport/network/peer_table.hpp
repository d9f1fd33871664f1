// What a part of the network keeps for each PE with which there has been traffic.
#pragma once

#include <deque>
#include <vector>

namespace gshmem::impl::net {

// A State is made from its PE's number on first use, and keeps its address.
template <class State>
class PeerTable {
 public:
  explicit PeerTable(int n_pes) : by_pe_(n_pes) {}

  State& operator[](int pe) {
    State*& known = by_pe_[pe];
    if (known == nullptr) [[unlikely]] {
      known = &states_.emplace_back(pe);
    }
    return *known;
  }
  // Null before the first use.
  [[nodiscard]] State* find(int pe) const { return by_pe_[pe]; }

  auto begin() { return states_.begin(); }
  auto end() { return states_.end(); }

 private:
  std::vector<State*> by_pe_;
  std::deque<State> states_;
};

}  // namespace gshmem::impl::net
