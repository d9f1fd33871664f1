// gshmem's network beside the plain use of the library below it, over the same link and in one run.
// It takes 2 PEs that share no memory, checks all data, and prints the medians of alternating
// batches.
#pragma once

#include <gshmem.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace network_bench {

constexpr size_t large_words = (size_t{4} << 20) / 8;
constexpr int large_count = 8;
constexpr int trips = 500;
constexpr int small_count = 1 << 14;

inline void require(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "network-bench: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

inline void must(gshmem_status_t status) { require(status == GSHMEM_OK, gshmem_last_error()); }

// Both PEs make each call, and the origin's returns once the data has arrived.
class Baseline {
 public:
  virtual ~Baseline() = default;
  [[nodiscard]] virtual const char* name() const = 0;
  // Sends each of the first `trips` words there and back.
  virtual void round_trips() = 0;
  // These move the whole buffer `large_count` times, away from the origin or to it.
  virtual void large_puts() = 0;
  virtual void large_gets() = 0;
  // Moves each of the first `small_count` words alone.
  virtual void small_puts() = 0;
};

class Bench {
 public:
  Bench(const gshmem_options_t& options, int argc, char** argv)
      : batches_(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 15) {
    require(argc <= 2 && batches_ >= 1 && batches_ <= 1000,
            "usage: network-bench [BATCHES, up to 1000]");
    must(gshmem_init(&options, &job_));
    require(gshmem_n_pes(job_) == 2, "it takes 2 PEs");
    ctx_ = gshmem_default_ctx(job_);
    is_origin_ = gshmem_my_pe(job_) == 0;
    source_ = allocate(large_words);
    dest_ = allocate(large_words);
    done_ = allocate(1);
    require(gshmem_ptr(ctx_, done_, is_origin_ ? 1 : 0) == nullptr,
            "the PEs share memory; use two nodes, or set GSHMEM_DISABLE_IPC=1");
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() { must(gshmem_finalize(job_)); }

  [[nodiscard]] gshmem_job_t job() const { return job_; }
  [[nodiscard]] bool is_origin() const { return is_origin_; }
  // Each has `large_words`.
  [[nodiscard]] uint64_t* source() const { return source_; }
  [[nodiscard]] uint64_t* dest() const { return dest_; }
  [[nodiscard]] std::string route() const {
    gshmem_route_t route{};
    char why[256];
    must(gshmem_route_to(ctx_, GSHMEM_SPACE_HOST, is_origin_ ? 1 : 0, &route, why, sizeof why));
    return why;
  }

  void run(Baseline& baseline) {
    constexpr double gigabytes = large_words * 8e-9;
    const auto plain = [&](void (Baseline::*call)(), int count, bool fills_origin, size_t words) {
      return [=, this, &baseline] {
        const double seconds = time([&] { (baseline.*call)(); });
        if (is_origin_ == fills_origin) check(words);
        return seconds / count;
      };
    };
    const auto round_trip = plain(&Baseline::round_trips, trips, true, trips);
    Row rows[] = {
        {"8-byte fetch, target waits (us)", [&] { return fetch(false); }, round_trip, 0},
        {"8-byte fetch, target computes (us)", [&] { return fetch(true); }, round_trip, 0},
        {"4 MiB put (GB/s)", [&] { return put_large(); },
         plain(&Baseline::large_puts, large_count, false, large_words), gigabytes},
        {"4 MiB get (GB/s)", [&] { return get_large(); },
         plain(&Baseline::large_gets, large_count, true, large_words), gigabytes},
        {"8-byte puts (million/s)", [&] { return put_small(); },
         plain(&Baseline::small_puts, small_count, false, small_count), 1e-6},
    };
    for (int batch = 0; batch < batches_; ++batch) {
      for (Row& row : rows) {
        const double ours = row.measure(row.ours, *this);
        const double theirs = row.measure(row.theirs, *this);
        row.add(ours, theirs);
      }
    }
    if (!is_origin_) return;
    std::printf("%s\n%-36s %9s %9s %7s  %s\n", route().c_str(), "", "gshmem", baseline.name(),
                "ratio", "quartiles of the batches' ratios");
    for (Row& row : rows) row.print();
  }

 private:
  // Returns the seconds for one operation.
  using Case = std::function<double()>;

  struct Row {
    // Only the second run counts. Otherwise the side that goes first would find the caches as the
    // row before has left them, and warm them for the other.
    double measure(const Case& side, Bench& bench) const {
      double seconds = 0;
      for (int run = 0; run < 2; ++run) {
        bench.refill();
        seconds = side();
      }
      return rate_unit != 0 ? rate_unit / seconds : seconds * 1e6;
    }
    void add(double our, double their) {
      our_figures.push_back(our);
      their_figures.push_back(their);
      ratios.push_back(our / their);
    }
    void print() {
      const auto quartile = [](std::vector<double>& all, size_t which) {
        std::ranges::sort(all);
        return all[all.size() * which / 4];
      };
      const double our = quartile(our_figures, 2);
      const double their = quartile(their_figures, 2);
      std::printf("%-36s %9.2f %9.2f %7.2f  %.2f to %.2f\n", name, our, their, our / their,
                  quartile(ratios, 1), quartile(ratios, 3));
    }

    const char* name;
    Case ours;
    Case theirs;
    double rate_unit;  // 0 for a time
    std::vector<double> our_figures{};
    std::vector<double> their_figures{};
    std::vector<double> ratios{};
  };

  template <class Work>
  static double time(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  uint64_t* allocate(size_t words) {
    void* block = nullptr;
    must(gshmem_calloc(job_, GSHMEM_SPACE_HOST, words, sizeof(uint64_t), &block));
    return static_cast<uint64_t*>(block);
  }

  [[nodiscard]] uint64_t expected(size_t i) const { return round_ << 32 | i; }
  void refill() {
    ++round_;
    for (size_t i = 0; i < large_words; ++i) source_[i] = expected(i);
    must(gshmem_barrier(gshmem_world(job_)));
  }
  void check(size_t words) const {
    for (size_t i = 0; i < words; ++i) require(dest_[i] == expected(i), "wrong data");
  }

  // The seconds for each of `count` operations of the origin. The target waits, or makes no call.
  template <class Work>
  double one_sided(int count, bool computes, Work work) {
    const double seconds = time([&] {
      if (!is_origin_) return;
      for (int i = 0; i < count; ++i) work(i);
      must(gshmem_quiet(ctx_));
    });
    if (is_origin_) {
      must(gshmem_signal(ctx_, done_, round_, GSHMEM_SIGNAL_SET, 1));
    } else if (computes) {
      while (__atomic_load_n(done_, __ATOMIC_ACQUIRE) != round_) {
      }
    } else {
      must(gshmem_signal_wait(ctx_, done_, GSHMEM_CMP_EQ, round_, nullptr));
    }
    return seconds / count;
  }

  double fetch(bool computes) {
    const double seconds = one_sided(
        trips, computes, [&](int i) { must(gshmem_get(ctx_, dest_ + i, source_ + i, 8, 1)); });
    if (is_origin_) check(trips);
    return seconds;
  }

  double put_large() {
    const double seconds = one_sided(large_count, false, [&](int) {
      must(gshmem_put_nbi(ctx_, dest_, source_, 8 * large_words, 1));
    });
    if (!is_origin_) check(large_words);
    return seconds;
  }

  double get_large() {
    const double seconds = one_sided(large_count, false, [&](int) {
      must(gshmem_get_nbi(ctx_, dest_, source_, 8 * large_words, 1));
    });
    if (is_origin_) check(large_words);
    return seconds;
  }

  double put_small() {
    const double seconds = one_sided(
        large_words, false, [&](int i) { must(gshmem_put(ctx_, dest_ + i, source_ + i, 8, 1)); });
    if (!is_origin_) check(large_words);
    return seconds;
  }

  long batches_;
  gshmem_job_t job_ = nullptr;
  gshmem_ctx_t ctx_ = nullptr;
  bool is_origin_ = false;
  uint64_t* source_ = nullptr;
  uint64_t* dest_ = nullptr;
  uint64_t* done_ = nullptr;
  uint64_t round_ = 0;
};

}  // namespace network_bench
