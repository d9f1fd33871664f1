// Turns a stream call into kernels. Small steps share a launch of one block, and a large one gets a
// grid to itself. All state is in GPU memory, so the launches can be captured and replayed.
#pragma once

#include "collective/gpu_team.hpp"

namespace gshmem::impl {

class StreamExecutor {
 public:
  StreamExecutor(const GpuTeam& gpu, gshmem_stream_t stream)
      : gpu_(gpu), handle_(gpu.handle()), stream_(stream) {}

  [[nodiscard]] const detail::Handle& handle() const { return handle_; }
  [[nodiscard]] const GpuTeam& gpu() const { return gpu_; }

  // One block asks the proxy, whatever the size.
  void transfer(const Transfer& work) {
    if (work.work() == 0) return;
    const bool is_mapped = gpu_.maps_all() || gpu_.maps(work.pe);
    is_mapped&& work.work() > most_for_one_block ? launch(work) : append(work);
  }

  // A call has no more than fit into a Sequence.
  void append(const Step& step) { pending_.steps[pending_.count++] = step; }

  // After the steps so far.
  void launch(const Task& task) {
    flush();
    gpu_.device().launch(handle_, task, stream_);
  }

  // The caller ends with this.
  void flush() {
    if (pending_.count != 0) gpu_.device().launch(handle_, pending_, stream_);
    pending_.count = 0;
  }

 private:
  // What one block moves in about the time of the two launches that a grid adds.
  static constexpr size_t most_for_one_block = size_t{192} << 10;

  const GpuTeam& gpu_;
  detail::Handle handle_;
  gshmem_stream_t stream_;
  Sequence pending_;
};

}  // namespace gshmem::impl
