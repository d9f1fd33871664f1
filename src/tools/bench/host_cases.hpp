// The host cases, written once for gshmem and for the libraries that it is compared with. `Library`
// is a final Job with the operations of GshmemHost, so that a timed loop makes no indirect call.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>
#include <span>
#include <stdexcept>

#include "suite.hpp"
#include "support/text.hpp"

namespace gshmem::bench {

// Processors fetch cache lines in pairs.
constexpr size_t allocation_alignment = 128;

// One case at one size. PE 0 drives the one-sided cases, and PE 1 is their target.
template <class Library>
class HostCase {
 public:
  HostCase(Library& library, size_t bytes)
      : library_(library), me_(library.me()), bytes_(bytes), words_(bytes / sizeof(uint64_t)) {}

  Result idle_memory() {
    library_.barrier();
    size_t mapped_pages = 0;
    size_t resident_pages = 0;
    if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
      throw std::runtime_error("cannot read /proc/self/statm");
    }
    return {static_cast<double>(resident_pages * sysconf(_SC_PAGESIZE)) / (1U << 20U), "MiB"};
  }

  Result put_word() {
    constexpr size_t slots = 1024;
    const auto puts = [&](uint64_t n) {
      if (me_ != 0) return;
      for (uint64_t i = 0; i < n; ++i) library_.put_word(&dest_[i % slots], source_[i % slots], 1);
      library_.quiet();
    };
    return {time(slots, puts, [&](uint64_t n) { expect_copy(1, 0, std::min<size_t>(n, slots)); })};
  }

  Result get_word() {
    return copies(0, 1, [&] { dest_[0] = library_.get_word(source_.data(), 1); });
  }

  Result put() {
    return copies(1, 0, [&] {
      library_.put(dest_.data(), source_.data(), bytes_, 1);
      library_.quiet();
    });
  }

  Result get() {
    return copies(0, 1, [&] { library_.get(dest_.data(), source_.data(), bytes_, 1); });
  }

  Result raw_memcpy() {
    void* (*const volatile copy)(void*, const void*, size_t) = std::memcpy;  // cannot be elided
    return copies(0, 0, [&] { copy(dest_.data(), source_.data(), bytes_); });
  }

  Result fetch_add() {
    const auto adds = [&](uint64_t n) {
      if (me_ != 0) return;
      for (uint64_t i = 0; i < n; ++i) expect(library_.fetch_add(dest_.data(), 1, 1), i);
    };
    return {time(1, adds, [&](uint64_t n) { expect(dest_[0], me_ == 1 ? n : 0); })};
  }

  Result pingpong() {
    return exchanges([&](uint64_t hop) { library_.put_word(dest_.data(), hop, 1 - me_); },
                     [&](uint64_t hop) { library_.wait_equal(dest_.data(), hop); });
  }

  Result raw_pingpong() {
    uint64_t* peer = nullptr;
    const auto send = [&](uint64_t hop) {
      if (hop == 1) peer = library_.address_on(dest_.data(), 1 - me_);
      if (peer == nullptr) throw std::runtime_error("PEs 0 and 1 share no memory");
      std::atomic_ref(*peer).store(hop, std::memory_order_release);
    };
    return exchanges(send, [&](uint64_t hop) {
      const std::atomic_ref mine(dest_[0]);
      while (mine.load(std::memory_order_acquire) != hop) {
      }
    });
  }

  Result barrier() {
    return {time(1, repeated([&] { library_.barrier(); }), [](uint64_t /*n*/) {})};
  }

  Result sum() {
    const auto check = [&](uint64_t /*n*/) {
      for (size_t i = 0; i < words_; ++i) {
        uint64_t total = 0;
        for (int pe = 0; pe < library_.n_pes(); ++pe) total += pattern(pe, i);
        expect(dest_[i], total);
      }
    };
    const auto sums = repeated([&] { library_.sum(dest_.data(), source_.data(), words_); });
    return with_rate(time(words_, sums, check));
  }

  // The barrier times the delivery, for which a root need not wait.
  Result broadcast() {
    const auto broadcasts = repeated([&] {
      library_.broadcast(source_.data(), words_);
      library_.barrier();
    });
    return with_rate(time(words_, broadcasts, [&](uint64_t /*n*/) {
      for (size_t i = 0; i < words_; ++i) expect(source_[i], pattern(0, i));
    }));
  }

  Result alltoall() {
    const auto check = [&](uint64_t /*n*/) {
      for (size_t i = 0; i < dest_.size(); ++i) {
        expect(dest_[i], pattern(static_cast<int>(i / words_), (me_ * words_) + (i % words_)));
      }
    };
    const auto calls = repeated([&] { library_.alltoall(dest_.data(), source_.data(), words_); });
    return with_rate(time(words_ * library_.n_pes(), calls, check));
  }

  Result malloc_free() {
    const auto pairs = repeated([&] { library_.release(library_.allocate(words_)); });
    return {time(1, pairs, [](uint64_t /*n*/) {})};
  }

 private:
  // Differs for every batch, so that stale data cannot pass a check.
  [[nodiscard]] uint64_t pattern(int pe, size_t index) const {
    return ((batch_ << 40U) + index) * (pe + 1);
  }

  void expect(uint64_t found, uint64_t wanted) const {
    if (found != wanted) wrong_data(found, wanted);
  }

  [[noreturn]] __attribute__((cold, noinline)) void wrong_data(uint64_t found,
                                                               uint64_t wanted) const {
    throw std::runtime_error(impl::concat("wrong data on PE ", me_, ": ", found, ", not ", wanted));
  }

  void expect_copy(int to, int from, size_t words) const {
    if (me_ != to) return;
    for (size_t i = 0; i < words; ++i) expect(dest_[i], pattern(from, i));
  }

  [[nodiscard]] Result with_rate(double ns) const { return {ns, "ns", bytes_}; }

  template <class Copy>
  Result copies(int to, int from, Copy copy) {
    const auto batch = [&](uint64_t n) { repeated(copy)(me_ == 0 ? n : 0); };
    return with_rate(time(words_, batch, [&](uint64_t /*n*/) { expect_copy(to, from, words_); }));
  }

  template <class Send, class Await>
  Result exchanges(Send send, Await await) {
    const auto ping_pong = [&](uint64_t n) {
      if (me_ > 1) return;
      for (uint64_t hop = 1; hop <= n; ++hop) {
        if (me_ == 0) send(hop);
        await(hop);
        if (me_ == 1) send(hop);
      }
    };
    return {time(1, ping_pong, [&](uint64_t n) { expect(dest_[0], me_ <= 1 ? n : 0); }) / 2};
  }

  // After a failure the buffers go with the job: a release would wait for the other PEs.
  template <class Batch, class Check>
  double time(size_t buffer_words, Batch batch, Check check) {
    source_ = {library_.allocate(buffer_words), buffer_words};
    dest_ = {library_.allocate(buffer_words), buffer_words};
    const auto prepare = [&] {
      ++batch_;
      dest_[0] = 0;
      for (size_t i = 0; i < source_.size(); ++i) source_[i] = pattern(me_, i);
    };
    const double ns = library_.median_ns(
        {prepare, [&](uint64_t n) { return elapsed_ns([&] { batch(n); }); }, check});
    library_.release(dest_.data());
    library_.release(source_.data());
    return ns;
  }

  Library& library_;
  int me_;
  size_t bytes_;
  size_t words_;
  uint64_t batch_ = 0;
  std::span<uint64_t> source_;
  std::span<uint64_t> dest_;
};

template <class Library>
std::vector<Case> host_cases(Library& library) {
  using Host = HostCase<Library>;
  const auto run = [&library](Result (Host::*measure)()) {
    return [&library, measure](size_t bytes) { return (Host(library, bytes).*measure)(); };
  };
  constexpr size_t kib = 1024;
  const std::vector<size_t> copies{8, 512, 4 * kib, 64 * kib, kib * kib, 16 * kib * kib};
  const std::vector<size_t> collectives{8, 4 * kib, 64 * kib, kib * kib};
  return {
      {"idle_memory", "PE 0's resident memory once the job is up", {0}, run(&Host::idle_memory)},
      {"put_word", "one of many 8-byte puts before a quiet", {8}, run(&Host::put_word)},
      {"get_word", "an 8-byte get", {8}, run(&Host::get_word)},
      {"fetch_add", "a 64-bit atomic fetch-add", {8}, run(&Host::fetch_add)},
      {"pingpong", "a put and the wait for it, one way", {8}, run(&Host::pingpong)},
      {"raw_pingpong", "its limit: a bare store and spin", {8}, run(&Host::raw_pingpong)},
      {"put", "a put and a quiet", copies, run(&Host::put)},
      {"get", "a blocking get", copies, run(&Host::get)},
      {"raw_memcpy", "their limit: a local memcpy", copies, run(&Host::raw_memcpy)},
      {"barrier", "a barrier of all PEs", {0}, run(&Host::barrier)},
      {"sum", "a sum of 64-bit integers to all PEs", collectives, run(&Host::sum)},
      {"broadcast", "a broadcast in place, then a barrier", collectives, run(&Host::broadcast)},
      {"alltoall", "an alltoall of this size for each PE", collectives, run(&Host::alltoall)},
      {"malloc_free", "a symmetric allocation and its release", {4 * kib}, run(&Host::malloc_free)},
  };
}

}  // namespace gshmem::bench
