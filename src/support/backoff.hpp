// The pauses between the polls of one wait: it spins, then yields, then sleeps.
#pragma once

#include <chrono>

namespace gshmem::impl {

class Backoff {
 public:
  // On an `oversubscribed` node, spinning only delays the PE that is awaited.
  explicit Backoff(bool oversubscribed) : spins_(oversubscribed ? 0 : 1024) {}

  // Both say whether the pause was a nap.
  bool pause() {
    if (spins_ == 0) return give_way();
    --spins_;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
    return false;
  }

  // A poll of the network has taken as long as many spins.
  bool pause_after_poll() {
    constexpr unsigned poll = 16;
    if (spins_ < poll) return give_way();
    spins_ -= poll;
    return false;
  }

 private:
  bool give_way();

  unsigned spins_;
  unsigned yields_ = 0;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace gshmem::impl
