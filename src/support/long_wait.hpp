// Waits that last: what they lack, and who takes note.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gshmem::impl {

// Completes "waiting for".
struct Awaited {
  std::vector<int> pes;  // of the job; none if any may bring it
  std::string what;      // follows their names
  // How many other waits may lie between this one and the culprit. The nearest gives the error.
  int relay_depth = 0;
  // Its PEs have come and wait themselves, so theirs is the report that helps.
  bool is_relayed = false;
};

// The clock of one wait. It starts at the first nap.
struct LongWait {
  std::chrono::steady_clock::time_point last_look;
  int64_t nanoseconds : 63 = 0;
  bool is_reported : 1 = false;
};

// Keeps GSHMEM_REPORT_AFTER and GSHMEM_TIMEOUT. Thread-safe.
class Watchdog {
 public:
  virtual ~Watchdog() = default;

  // Called now and then by a wait. It may make the job fail, but only the wait throws that.
  virtual void review(LongWait& wait, const std::function<Awaited()>& describe) = 0;
  // For a caller that keeps the time itself.
  virtual void report(const Awaited& awaited, std::chrono::milliseconds waited) = 0;
};

}  // namespace gshmem::impl
