// The algorithms between nodes. A rail is the members with the same local rank, one on each node.
//
// Those on the butterfly all signal the same peers in the same order, so any of them can carry the
// comparison of the members' calls. A result is memory that the peers can send to.
#pragma once

#include <algorithm>

#include "collective/algorithms/algorithms.hpp"

namespace gshmem::impl::algorithms {

// An array that has a part for each node.
class Parts {
 public:
  // Of nearly equal size, in whole cache lines.
  static Parts even(const Nodes& nodes, const NodeOrder& order, size_t bytes) {
    const size_t share = detail::round_up(detail::divide_up(bytes, nodes.count()), Slots::bytes);
    return {order, false, share, bytes, share};
  }
  // With `bytes` for each member.
  static Parts by_member(const Nodes& nodes, const NodeOrder& order, size_t bytes) {
    return {order, true, bytes, bytes * order.pes.size(), bytes * nodes.most()};
  }

  // Of the nodes at these positions of the order.
  [[nodiscard]] Range of(int first, int end) const {
    return {offset(first), offset(end) - offset(first)};
  }
  [[nodiscard]] Range of(int position) const { return of(position, position + 1); }
  [[nodiscard]] Range mine() const { return of(order.my_node); }
  // Of the butterfly's ranks at these positions.
  [[nodiscard]] Range of_ranks(int first, int count) const {
    return of(order.ranks[first], order.ranks[first + count]);
  }
  // No range of that many ranks is larger.
  [[nodiscard]] size_t most_of_ranks(const Nodes& nodes, int count) const {
    return std::min(total, largest * (count + std::min(count, nodes.twins())));
  }
  [[nodiscard]] size_t offset(int position) const {
    return std::min(total, unit * (is_by_member ? order.starts[position] : position));
  }

  const NodeOrder& order;
  bool is_by_member;
  size_t unit;
  size_t total;
  size_t largest;
};

class Rail {
 public:
  explicit Rail(Schedule& x) : x_(x), nodes_(x.nodes()), rank_(nodes_.rank_of(nodes_.mine())) {}

  // The order in which an algorithm needs the parts.
  static const NodeOrder& order_for(const Nodes& nodes, Algorithm algorithm) {
    return algorithm == Algorithm::halving_doubling ? nodes.bit_reversed() : nodes.ascending();
  }
  // What reduce_scatter() takes of a stage.
  static size_t footprint(const Nodes& nodes, Algorithm algorithm, const Parts& parts);

  // The member of this rail on a node.
  [[nodiscard]] int pe(int node) const { return nodes_.members(node)[nodes_.local_rank()]; }
  [[nodiscard]] int node_after(int distance) const {
    return (nodes_.mine() + nodes_.count() + distance) % nodes_.count();
  }

  void barrier() { allreduce({}, nullptr, nullptr, 0); }
  // Recursive doubling. It takes `bytes` for each step, and once more.
  void allreduce(Fold fold, char* result, const char* data, size_t bytes);
  // A binomial tree within the butterfly.
  void broadcast(char* data, size_t bytes, int root_node);
  // Leaves this node's part at `result`. With a `pitch`, which a halving does not take, the parts
  // of `data` lie that far apart.
  void reduce_scatter(Algorithm algorithm, Fold fold, char* result, const char* data,
                      const Parts& parts, size_t pitch = 0);
  // In place.
  void allgather(Algorithm algorithm, char* data, const Parts& parts);

  // A step of the butterfly, with the rank that differs in that bit.
  void exchange(int bit, char* dest, const char* source, size_t bytes);

 private:
  [[nodiscard]] bool has_twin() const { return rank_ < nodes_.twins(); }
  [[nodiscard]] bool sits_out() const { return nodes_.mine() != nodes_.first_of(rank_); }
  [[nodiscard]] bool is_upper(int bit) const { return (rank_ >> bit & 1) != 0; }
  void send_to_twin(char* dest, const char* source, size_t bytes);
  void await_twin();
  // Folds the twin's array into this rank's, and returns where that is. The twin is left to wait.
  const char* absorb_twin(Fold fold, const char* data, size_t bytes);

  void halve(Fold fold, char* result, const char* data, const Parts& parts);
  void double_up(char* data, const Parts& parts, bool is_reversed);

  Schedule& x_;
  const Nodes& nodes_;
  int rank_;
};

}  // namespace gshmem::impl::algorithms
