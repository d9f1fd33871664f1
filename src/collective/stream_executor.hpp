// Turns the steps of <gshmem/detail/algorithms.hpp>, and one-sided calls, into kernels on a stream.
// Small steps share a launch of one block, and a large one gets a grid to itself. All state is in
// GPU memory, so the launches can be captured and replayed.
#pragma once

#include "collective/gpu_team.hpp"

namespace gshmem::impl {

class StreamExecutor : public TopologyView {
 public:
  StreamExecutor(const Topology& topology, const GpuTeam& gpu, gshmem_stream_t stream)
      : TopologyView(topology), gpu_(gpu), handle_(gpu.handle()), stream_(stream) {}

  [[nodiscard]] const detail::Handle& handle() const { return handle_; }
  [[nodiscard]] const GpuTeam& gpu() const { return gpu_; }
  [[nodiscard]] char* stage() const { return gpu_.stage(); }
  [[nodiscard]] static size_t stage_bytes() { return detail::stage_size; }

  // The collective that the barriers compare.
  void begin(detail::PackedCall call) { call_ = call; }
  // After a task that chooses the path: see tasks.hpp.
  void continue_if_direct() {
    if_direct_ = true;
    pending_.if_direct = pending_.count == 0;
  }

  template <class Body>
  static void for_each_round(size_t rounds, Body body) {
    for (size_t round = 0; round < rounds; ++round) body(round);
  }
  void barrier(int level) { append(Barrier{level, call_}); }
  void put(void* dest, const void* source, const Shape& shape, int pe) {
    transfer({Transfer::put, pe, dest, source, shape});
  }
  void get(void* dest, const void* source, const Shape& shape, int pe) {
    transfer({Transfer::get, pe, dest, source, shape});
  }
  void copy(void* dest, const void* source, const Shape& shape) {
    add(Transfer{Transfer::local, 0, dest, source, shape});
  }
  void combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
               const void* source, const detail::Members& from, size_t bytes) {
    add(Combine{reducer, dest, to, source, from, bytes});
  }

  void append(const Step& step) {
    if (pending_.count == Sequence::capacity ||
        pending_.work() + step.work() > most_for_one_block) {
      flush();
    }
    pending_.steps[pending_.count++] = step;
  }

  // After the steps so far.
  void launch(const Task& task) {
    flush();
    gpu_.device().launch(handle_, task, stream_);
  }

  // The caller ends with this.
  void flush() {
    if (pending_.count != 0) gpu_.device().launch(handle_, pending_, stream_);
    pending_.count = 0;
    pending_.if_direct = if_direct_;
  }

 private:
  // What one block moves in about the time of the two launches that a grid adds.
  static constexpr size_t most_for_one_block = size_t{192} << 10;

  [[nodiscard]] bool maps(int pe) const { return gpu_.maps_all() || gpu_.maps(pe); }

  // One block asks the proxy, whatever the size.
  void transfer(const Transfer& work) {
    if (maps(work.pe)) return add(work);
    if (work.work() != 0) append(work);
  }

  template <class Work>
  void add(Work work) {
    if (work.work() == 0) return;
    if (work.work() <= most_for_one_block) return append(work);
    work.if_direct = if_direct_;
    launch(work);
  }

  const GpuTeam& gpu_;
  detail::Handle handle_;
  gshmem_stream_t stream_;
  Sequence pending_;
  detail::PackedCall call_{};
  bool if_direct_ = false;
};

}  // namespace gshmem::impl
