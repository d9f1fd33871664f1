// Watches a job's calls, for GSHMEM_STATS and for a profiler.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "support/settings.hpp"

namespace gshmem::impl {

// Named ranges on a profiler's timeline. They nest within each thread.
class Ranges {
 public:
  virtual ~Ranges() = default;

  virtual void push(const char* name) const noexcept = 0;
  virtual void pop() const noexcept = 0;
};

// Those of the profiler that GSHMEM_PROFILER names, or that runs this process. Null if there is
// none. Fails with GSHMEM_ERR_UNSUPPORTED and the reason.
std::unique_ptr<Ranges> open_ranges(const Settings& settings);

class Observer {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Way : uint8_t { none, load_store, network, failed };

  // Null if nothing is to be watched. A profiler that cannot be reached costs only a warning.
  static std::unique_ptr<Observer> open(const Settings& settings, const Log& log);

  Observer(bool counts, std::unique_ptr<Ranges> ranges)
      : counts_(counts), ranges_(std::move(ranges)) {}

  // `call` is a static string.
  __attribute__((cold)) Clock::time_point begin(const char* call) const noexcept;
  __attribute__((cold)) void end(const char* call, Clock::time_point began, Way way,
                                 size_t bytes) noexcept;

  // Writes the table of GSHMEM_STATS to standard error.
  void report(int pe) const;

 private:
  struct Sum {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Clock::duration time{};
    Clock::duration longest{};
  };

  bool counts_;
  std::unique_ptr<Ranges> ranges_;
  Clock::time_point opened_ = Clock::now();
  mutable std::mutex mutex_;
  std::map<std::pair<const char*, Way>, Sum> sums_;
};

}  // namespace gshmem::impl
