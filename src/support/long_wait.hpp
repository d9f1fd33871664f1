// Waits that last: what they lack, and for how long.
#pragma once

#include <chrono>
#include <cstdint>

#include <string>
#include <vector>

namespace gshmem::impl {

// Completes "waiting for".
struct Awaited {
  std::vector<int> pes;  // of the job; none if any may bring it
  std::string what;      // follows their names
  // How many other waits may lie between this one and the culprit. The nearest gives the error.
  int relay_depth = 0;
  // Its PEs have entered and are waiting themselves, so their report is the useful one.
  bool is_relayed = false;
};

// The clock of one wait. It starts at the first nap.
struct LongWait {
  std::chrono::steady_clock::time_point last_review;
  int64_t nanoseconds : 63 = 0;
  bool is_reported : 1 = false;
};

}  // namespace gshmem::impl
