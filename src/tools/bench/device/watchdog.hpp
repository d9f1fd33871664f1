// Ends a benchmark that hangs, so that it does not keep a GPU spinning. C++17.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <stdexcept>
#include <thread>
#include <utility>

#include "suite.hpp"

namespace gshmem::bench {

// When no progress is reported for `timeout`, it calls `abort` with the reason, on its own thread.
// If that does not lead to its destruction within a few seconds, it ends the process.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog(Clock::duration timeout, std::function<void(const char* reason)> abort)
      : timeout_(timeout), abort_(std::move(abort)) {}
  ~Watchdog() {
    stop_.set_value();
    thread_.join();
  }

  // The next step may take a few times as long as the last one did, on top of the timeout.
  void report_progress() {
    const Clock::time_point now = Clock::now();
    deadline_ = now + timeout_ + 3 * (now - std::exchange(last_report_, now));
  }

 private:
  void watch(const std::future<void>& stop) {
    constexpr std::chrono::seconds grace{3};
    constexpr const char* reason = "the benchmark hangs: a step has passed its deadline";
    while (Clock::now() < deadline_.load()) {
      if (stop.wait_until(deadline_.load()) == std::future_status::ready) return;
    }
    complain(std::runtime_error(reason));
    abort_(reason);
    if (stop.wait_for(grace) != std::future_status::ready) std::_Exit(EXIT_FAILURE);
  }

  Clock::duration timeout_;
  std::function<void(const char*)> abort_;
  std::promise<void> stop_;
  Clock::time_point last_report_ = Clock::now();
  std::atomic<Clock::time_point> deadline_{last_report_ + timeout_};
  std::thread thread_{&Watchdog::watch, this, stop_.get_future()};
};

}  // namespace gshmem::bench
