#include "device/watchdog.hpp"

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "suite.hpp"

namespace gshmem::bench {

Watchdog::Watchdog(Clock::duration timeout, std::function<void(const char*)> abort)
    : timeout_(timeout), abort_(std::move(abort)) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_one();
  thread_.join();
}

void Watchdog::report_progress() {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  deadline_ = now + timeout_ + 3 * (now - std::exchange(last_report_, now));
}

void Watchdog::watch() {
  constexpr std::chrono::seconds grace{3};
  constexpr const char* reason = "the benchmark hangs: a step has passed its deadline";
  const auto stopping = [this] { return stopping_; };
  std::unique_lock lock(mutex_);
  while (Clock::now() < deadline_) {
    if (stop_requested_.wait_until(lock, Clock::time_point(deadline_), stopping)) return;
  }
  complain(std::runtime_error(reason));
  abort_(reason);
  if (!stop_requested_.wait_for(lock, grace, stopping)) std::_Exit(EXIT_FAILURE);
}

}  // namespace gshmem::bench
