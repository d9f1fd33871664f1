// How each device case is run and checked, written once for gshmem and for the libraries that it is
// compared with. `Library` is a DeviceJob with the members of GshmemDevice.
#pragma once

#include <algorithm>
#include <functional>

#include "device/device_job.hpp"
#include "device/kernels.hpp"

namespace gshmem::bench {

// Buffers start on a multiple of this, so that both libraries get the same alignment.
constexpr size_t page_bytes = 4096;

// One case at one size. Every method is collective.
template <class Library>
class DeviceCase {
  using Context = typename Library::Context;
  using Step = std::function<void(uint64_t n)>;

 public:
  struct Transfer {
    void (*kernel)(Context, uint8_t* dest, const uint8_t* source, size_t bytes);
    int to_pe;
    unsigned blocks;
    bool one_wave = false;
    size_t dest_offset = 0;
    size_t source_offset = 0;
  };

  DeviceCase(Library& library, size_t bytes)
      : library_(library), gpu_(library.gpu()), me_(library.me()), bytes_(bytes) {}

  Result transfer(const Transfer& how) {
    allocate(bytes_ + pack_bytes);
    return with_rate(measure(transfers(how)));
  }

  // Tries every pair of offsets briefly, and measures the slowest.
  Result worst_transfer(Transfer how) {
    allocate(bytes_ + pack_bytes);
    Transfer worst = how;
    double worst_ns = 0;
    for (how.dest_offset = 0; how.dest_offset < pack_bytes; ++how.dest_offset) {
      for (how.source_offset = 0; how.source_offset < pack_bytes; ++how.source_offset) {
        if (const double ns = best_of_two(transfers(how)); ns > worst_ns) {
          worst_ns = ns;
          worst = how;
        }
      }
    }
    return with_rate(measure(transfers(worst)));
  }

  // Each of `groups` blocks, or waves, puts the size.
  Result put_pieces(decltype(Transfer::kernel) kernel, unsigned groups, bool by_waves) {
    constexpr unsigned threads = 128;
    const unsigned blocks = by_waves ? groups / (threads / gpu_.wave_threads()) : groups;
    return fill_from_grid(groups * bytes_, [&] {
      gpu_.launch(kernel, blocks, threads, ctx_, dest_, source_, bytes_);
    });
  }

  Result put_a_word_each(unsigned threads) {
    return fill_from_grid(threads * word_bytes, [&] {
      gpu_.launch(bench::put_a_word_each<Context>, threads / block_threads, block_threads, ctx_,
                  as<uint64_t>(dest_), Words{batch_, 0});
    });
  }

  // The first `n_copying` PEs each copy `multiple` times the size, locally and all at once.
  Result driver_copy(int n_copying, size_t multiple) {
    const size_t bytes = multiple * bytes_;
    allocate(bytes);
    const auto copy = [&] {
      check_gpu(hipMemcpyAsync(dest_, source_, bytes, hipMemcpyDeviceToDevice, gpu_.stream()));
    };
    const auto check = [&](uint64_t /*n*/) { expect_copy(dest_, bytes, me_); };
    return with_rate(measure(trial(repeated(copy), check, n_copying)));
  }

  template <class Group>
  Result pingpong(unsigned threads) {
    allocate(bytes_);
    const auto batch = [&](uint64_t n) {
      gpu_.launch(ping_pong<Context, Group>, 1, threads, ctx_, me_, dest_, source_, bytes_, word_,
                  n);
    };
    const auto check = [&](uint64_t n) {
      expect_copy(dest_, bytes_, 1 - me_);
      expect_word((2 * n) - me_);
    };
    return with_rate(measure(trial(batch, check, 2)) / 2);
  }

  Result put_word() {
    allocate(put_slots * word_bytes);
    const auto batch = [&](uint64_t n) {
      if (me_ != 0) return;
      gpu_.launch(put_words<Context>, 1, 1, ctx_, as<uint64_t>(dest_), Words{batch_, 0}, n);
    };
    return {measure(trial(batch, [&](uint64_t n) {
      if (me_ == 1) expect_copy(dest_, std::min<size_t>(n, put_slots) * word_bytes, 0);
    }))};
  }

  Result get_word() {
    allocate(get_span_words * word_bytes);
    const auto batch = [&](uint64_t n) {
      gpu_.launch(get_words<Context>, 1, 1, ctx_, word_, as<uint64_t>(source_), n);
    };
    const auto check = [&](uint64_t n) {
      uint64_t total = 0;
      for (uint64_t i = 0; i < n; ++i) total += Words{batch_, 1}(get_slot(i));
      expect_word(total);
    };
    return {measure(trial(batch, check, 1))};
  }

  // PE 0's word gets the sum of what it fetched from PE 1's.
  Result fetch_add() {
    allocate(word_bytes);
    const auto batch = [&](uint64_t n) {
      if (me_ == 0) gpu_.launch(fetch_adds<Context>, 1, 1, ctx_, word_, word_, n);
    };
    const auto check = [&](uint64_t n) {
      uint64_t fetched = 0;
      for (uint64_t i = 0; i < n; ++i) fetched += i / word_slots;
      expect_word(me_ == 0 ? fetched : (n + word_slots - 1) / word_slots);
    };
    return {measure(trial(batch, check, 2))};
  }

  Result barrier() {
    allocate(word_bytes);
    const auto batch = [&](uint64_t n) {
      gpu_.launch(barriers<Context>, 1, block_threads, ctx_, word_, n);
    };
    return {measure(trial(batch, [&](uint64_t n) { expect_word(n); }))};
  }

  Result empty_launch() {
    allocate(word_bytes);
    const auto launch = [&] { gpu_.launch(do_nothing<Context>, 1, block_threads, ctx_); };
    return {measure(trial(repeated(launch), [](uint64_t /*n*/) {}))};
  }

  Result sum() { return measure_sums(in_one_block(sums<Context>)); }
  Result stream_sum() { return measure_sums(on_stream(&Library::sum_on_stream)); }
  Result collect() { return measure_gathers(in_one_block(collects<Context>), 0); }
  Result alltoall() { return measure_gathers(in_one_block(alltoalls<Context>), me_); }
  Result stream_alltoall() { return measure_gathers(on_stream(&Library::alltoall_on_stream), me_); }

 private:
  static constexpr size_t all_words = word_slots * word_slot_stride;
  static constexpr size_t word_bytes = sizeof(uint64_t);
  static constexpr size_t pack_bytes = 16;  // the widest access that a thread can make

  template <class T>
  static T* as(uint8_t* buffer) {
    return reinterpret_cast<T*>(buffer);
  }
  [[nodiscard]] size_t floats() const { return bytes_ / sizeof(float); }
  [[nodiscard]] Result with_rate(double ns) const { return {ns, "ns", bytes_}; }

  // After a failure the buffers go with the job: a release would wait for the other PEs.
  void allocate(size_t bytes) {
    buffer_words_ = (bytes + word_bytes - 1) / word_bytes;
    const size_t stride = detail::round_up(bytes, page_bytes);
    source_ = static_cast<uint8_t*>(library_.allocate((2 * stride) + (all_words * word_bytes)));
    dest_ = source_ + stride;
    word_ = as<uint64_t>(dest_ + stride);
    ctx_ = library_.context();
  }

  double measure(const Trial& trial) {
    const double ns = library_.median_ns(trial);
    library_.release(source_);
    return ns;
  }

  double best_of_two(const Trial& trial) {
    trial.prepare();
    library_.barrier();
    const double ns = std::min(trial.run(1), trial.run(1));
    trial.check(1);
    return ns;
  }

  // Only the first `n_active` PEs enqueue and check.
  Trial trial(const Step& enqueue, const Step& check, int n_active = INT32_MAX) {
    const bool active = me_ < n_active;
    const auto prepare = [this] {
      gpu_.fill(as<uint64_t>(source_), buffer_words_, Words{batch_ = library_.next_batch(), me_});
      gpu_.fill(word_, all_words, Constant{0});
      gpu_.synchronize();
    };
    const auto run = [this, active, enqueue](uint64_t n) {
      return library_.slowest_ns([&] {
        if (active) enqueue(n);
      });
    };
    return {prepare, run, active ? check : Step([](uint64_t /*n*/) {})};
  }

  void expect_word(uint64_t value) const { gpu_.expect(word_, 1, Constant{value}); }
  void expect_copy(const uint8_t* data, size_t bytes, int from_pe, size_t from_offset = 0) const {
    gpu_.expect(data, bytes, Bytes{{batch_, from_pe}, from_offset});
  }

  Trial transfers(const Transfer& how) {
    const auto launch = [this, how] {
      if (me_ != 0) return;
      gpu_.launch(how.kernel, how.blocks, how.one_wave ? gpu_.wave_threads() : block_threads, ctx_,
                  dest_ + how.dest_offset, source_ + how.source_offset, bytes_);
    };
    return trial(repeated(launch), [this, how](uint64_t /*n*/) {
      if (me_ == how.to_pe)
        expect_copy(dest_ + how.dest_offset, bytes_, 1 - me_, how.source_offset);
    });
  }

  // PE 0's `launch` fills the first `bytes` of PE 1's destination.
  template <class Launch>
  Result fill_from_grid(size_t bytes, Launch launch) {
    allocate(bytes);
    const auto send = [&] {
      if (me_ == 0) launch();
    };
    const auto check = [&](uint64_t /*n*/) {
      if (me_ == 1) expect_copy(dest_, bytes, 0);
    };
    return {measure(trial(repeated(send), check)), "ns", bytes};
  }

  template <class Kernel>
  Step in_one_block(Kernel* kernel) {
    return [this, kernel](uint64_t n) {
      gpu_.launch(kernel, 1, block_threads, ctx_, as<float>(dest_), as<float>(source_), floats(),
                  n);
    };
  }

  Step on_stream(void (Library::*call)(float* dest, const float* source, size_t count)) {
    return repeated(
        [this, call] { (library_.*call)(as<float>(dest_), as<float>(source_), floats()); });
  }

  Result measure_sums(const Step& batch) {
    allocate(bytes_);
    Trial summing = trial(batch, [&](uint64_t /*n*/) {
      gpu_.expect(as<float>(dest_), floats(), Addends{batch_, 0, library_.n_pes()});
    });
    summing.prepare = [&] {
      gpu_.fill(as<float>(source_), floats(),
                Addends{batch_ = library_.next_batch(), me_, me_ + 1});
      gpu_.synchronize();
    };
    return with_rate(measure(summing));
  }

  // This PE gets that block of every PE's source.
  Result measure_gathers(const Step& batch, int block) {
    allocate(library_.n_pes() * bytes_);
    return with_rate(measure(trial(batch, [&](uint64_t /*n*/) {
      for (int pe = 0; pe < library_.n_pes(); ++pe) {
        expect_copy(dest_ + (pe * bytes_), bytes_, pe, block * bytes_);
      }
    })));
  }

  Library& library_;
  const Gpu& gpu_;
  int me_;
  size_t bytes_;
  Context ctx_{};
  uint64_t batch_ = 0;
  size_t buffer_words_ = 0;
  uint8_t* source_ = nullptr;
  uint8_t* dest_ = nullptr;
  uint64_t* word_ = nullptr;  // signals, counters or a result; zero before each batch
};

}  // namespace gshmem::bench
