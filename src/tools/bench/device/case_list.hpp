// The names and sizes of the device cases.
#pragma once

#include <string>
#include <vector>

#include "device/device_case.hpp"
#include "support/text.hpp"

namespace gshmem::bench {

template <class Library>
class CaseList {
  using Context = typename Library::Context;
  using Run = DeviceCase<Library>;
  using Transfer = typename Run::Transfer;
  using TransferKernel = decltype(Transfer::kernel);

 public:
  explicit CaseList(Library& library) : library_(library) {
    add_bandwidths();
    add_full_grids();
    add_latencies();
    add_collectives();
    add_registers("registers_empty", "the registers of an empty kernel", do_nothing<Context>);
    add_registers("registers_put", "those of the kernel of put_blocks_1",
                  put_slices<Context, Block>);
  }

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }

  // NAME_blocks_1 to NAME_blocks_32, and NAME_grid.
  void add_transfers(const std::string& name, const std::string& what, TransferKernel kernel,
                     int to_pe) {
    for (unsigned blocks = 1; blocks <= 32; blocks *= 2) {
      add_transfer(impl::concat(name, "_blocks_", blocks),
                   impl::concat(what, " by ", blocks, blocks == 1 ? " block" : " blocks"),
                   {kernel, to_pe, blocks});
    }
    add_transfer(name + "_grid", what + " by a full grid", {kernel, to_pe, full_grid},
                 grid_sizes());
  }

  template <class Kernel>
  void add_registers(const std::string& name, const std::string& summary, Kernel* kernel) {
    add(name, summary, {0}, [kernel](Run& /*run*/) {
      return Result{static_cast<double>(Gpu::registers_of(kernel)), "reg"};
    });
  }

  void add_stream_calls() {
    const Sizes stream_sizes{4 * kib, 64 * mib};
    add("stream_sum", "a sum of floats on a stream", stream_sizes, &Run::stream_sum);
    add("raw_stream_sum", "its limit: the driver copies as many bytes on all PEs at once",
        stream_sizes, [&job = library_](Run& run) { return run.driver_copy(job.n_pes(), 1); });
    add("raw_launch", "the limit of a small stream call: all PEs launch an empty kernel", {0},
        &Run::empty_launch);
    add("stream_alltoall", "an alltoall on a stream", stream_sizes, &Run::stream_alltoall);
    add("raw_stream_alltoall", "its limit, likewise", stream_sizes,
        [&job = library_](Run& run) { return run.driver_copy(job.n_pes(), job.n_pes()); });
  }

 private:
  using Sizes = std::vector<size_t>;
  static constexpr size_t kib = 1024;
  static constexpr size_t mib = kib * kib;
  // The larger size exceeds the GPU's caches.
  static Sizes transfer_sizes() { return {mib, 64 * mib}; }
  static Sizes grid_sizes() { return {mib, 256 * mib}; }

  void add(const std::string& name, const std::string& summary, const Sizes& sizes,
           const std::function<Result(Run&)>& measure) {
    cases_.push_back({name, summary, sizes, [&library = library_, measure](size_t bytes) {
                        Run run(library, bytes);
                        return measure(run);
                      }});
  }

  void add_transfer(const std::string& name, const std::string& summary, const Transfer& how,
                    const Sizes& sizes = transfer_sizes()) {
    add(name, summary, sizes, [how](Run& run) { return run.transfer(how); });
  }

  void add_bandwidths() {
    const TransferKernel put = put_slices<Context, Block>;
    add_transfer("put_wave", "a put by one wave", {put_slices<Context, Wave>, 1, 1, true});
    add_transfers("put", "a put", put, 1);
    add_transfer("put_source_off_4", "a put by 32 blocks, source misaligned by 4 bytes",
                 {put, 1, 32, false, 0, 4});
    add_transfer("put_both_off_1", "a put by 32 blocks, both buffers misaligned by 1 byte",
                 {put, 1, 32, false, 1, 1});
    add("put_worst_offsets", "a put by 32 blocks, at the slowest of 16 x 16 misalignments",
        {64 * mib}, [put](Run& run) { return run.worst_transfer({put, 1, 32}); });
    add_transfer("get_wave", "a get by one wave", {get_slices<Context, Wave>, 0, 1, true});
    add_transfers("get", "a get", get_slices<Context, Block>, 0);
    add("raw_copy", "their limit: the driver's local copy", grid_sizes(),
        [](Run& run) { return run.driver_copy(1, 1); });
  }

  // Their speed depends on how many threads fit on the GPU, and so on a call's registers.
  void add_full_grids() {
    const Sizes sizes{256, 2 * kib, 8 * kib};
    add("many_waves", "a put by each of 32,768 waves", sizes,
        [](Run& run) { return run.put_pieces(put_pieces<Context, Wave>, 32768, true); });
    add("many_blocks", "a put by each of 32,768 blocks of 128 threads", sizes,
        [](Run& run) { return run.put_pieces(put_pieces<Context, Block>, 32768, false); });
    add("many_quiets", "a put and a quiet by each of 3,000 blocks of 128 threads", sizes,
        [](Run& run) { return run.put_pieces(put_pieces<Context, Block, true>, 3000, false); });
    add("many_p", "an 8-byte put by each of 4 million threads", {8},
        [](Run& run) { return run.put_a_word_each(4 * mib); });
  }

  void add_latencies() {
    add("pingpong", "a block's put with signal and the wait for it, one way",
        {8, 4 * kib, 64 * kib},
        [](Run& run) { return run.template pingpong<Block>(block_threads); });
    add("pingpong_thread", "the same by one thread", {8},
        [](Run& run) { return run.template pingpong<Thread>(1); });
    add("p", "one of a thread's many 8-byte puts before a quiet", {8}, &Run::put_word);
    add("g", "a thread's 8-byte get", {8}, &Run::get_word);
    add("fetch_add", "a thread's 64-bit atomic fetch-add", {8}, &Run::fetch_add);
  }

  void add_collectives() {
    add("barrier", "a barrier of all PEs, by one block each", {0}, &Run::barrier);
    add("sum", "a sum of floats to all PEs, by one block each", {4, 4 * kib, mib}, &Run::sum);
    add("collect", "a collect of this size from each PE, by one block each",
        {4 * kib, 12 * kib, 32 * kib, mib}, &Run::collect);
    add("alltoall", "an alltoall of this size for each PE, by one block each", {4 * kib, mib},
        &Run::alltoall);
  }

  Library& library_;
  std::vector<Case> cases_;
};

}  // namespace gshmem::bench
