// Ends a benchmark that hangs, so that it does not keep a GPU spinning. C++17.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gshmem::bench {

// When no progress is reported for `timeout`, it calls `abort` with the reason, on its own thread.
// If that does not lead to its destruction within a few seconds, it ends the process.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog(Clock::duration timeout, std::function<void(const char* reason)> abort);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // The next step may take a few times as long as the last one did, on top of the timeout.
  void report_progress();

 private:
  void watch();

  Clock::duration timeout_;
  std::function<void(const char*)> abort_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  Clock::time_point last_report_ = Clock::now();
  Clock::time_point deadline_ = last_report_ + timeout_;
  std::thread thread_{&Watchdog::watch, this};
};

}  // namespace gshmem::bench
