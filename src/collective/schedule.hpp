// A collective as plain data: the steps that an algorithm of <gshmem/detail/algorithms.hpp> emits
// for this PE. It holds one round at a time, so its size does not depend on that of the message.
#pragma once

#include <span>

#include "collective/topology.hpp"
#include "gpu/tasks.hpp"

namespace gshmem::impl {

class Schedule : public TopologyView {
 public:
  // A barrier here is always that of one group.
  using Step = std::variant<Transfer, Combine, Barrier>;

  // The two stages are adjacent.
  Schedule(const Topology& topology, char* stages, size_t stage_bytes)
      : TopologyView(topology), stages_(stages), stage_bytes_(stage_bytes) {}

  // For the next collective.
  void rewind() {
    steps_.clear();
    emitted_ = 0;
    rounds_ = 1;
  }

  // Replaces the steps with those of the next round of `algorithm(*this)`, if there is one.
  template <class Algorithm>
  bool emit_round(Algorithm algorithm) {
    steps_.clear();
    if (emitted_ >= rounds_) return false;
    algorithm(*this);
    ++emitted_;
    return true;
  }

  [[nodiscard]] std::span<const Step> steps() const { return steps_; }

  // The rest is what algorithms call.
  [[nodiscard]] char* stage(int which) const { return stages_ + which * stage_bytes_; }
  [[nodiscard]] size_t stage_bytes() const { return stage_bytes_; }
  // Whoever runs a combine fetches the inputs that it cannot load.
  static bool maps(const void* /*address*/, const detail::Members& /*members*/) { return true; }

  template <class Body>
  void for_each_round(size_t rounds, Body body) {
    rounds_ = rounds;
    if (emitted_ < rounds) body(emitted_);
  }
  void barrier(int level) {
    const int steps = detail::barrier_steps(*this, level);
    for (int step = 0; step < steps; ++step) {
      steps_.emplace_back(Barrier{detail::barrier_level(*this, level, step), {}});
    }
  }
  void put(void* dest, const void* source, const detail::Shape& shape, int pe) {
    add(Transfer{Transfer::put, pe, dest, source, shape});
  }
  void get(void* dest, const void* source, const detail::Shape& shape, int pe) {
    add(Transfer{Transfer::get, pe, dest, source, shape});
  }
  void copy(void* dest, const void* source, const detail::Shape& shape) {
    add(Transfer{Transfer::local, 0, dest, source, shape});
  }
  void combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
               const void* source, const detail::Members& from, size_t bytes) {
    add(Combine{reducer, dest, to, source, from, bytes});
  }

 private:
  template <class Work>
  void add(const Work& work) {
    if (work.work() != 0) steps_.emplace_back(work);
  }

  char* stages_;
  size_t stage_bytes_;
  std::vector<Step> steps_;
  size_t emitted_ = 0;
  size_t rounds_ = 1;
};

}  // namespace gshmem::impl
