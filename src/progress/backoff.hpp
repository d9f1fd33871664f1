// The idle policy of every loop that polls: it spins, then yields, then naps.
#pragma once

#include <chrono>

namespace gshmem::impl {

class Backoff {
 public:
  // A thread that shares its core with the application never yields: it would get the core back
  // only after a whole time slice, whereas it wakes from a nap at once.
  enum class Core { own, shared };

  // On an `oversubscribed` node, spinning only delays the PE that is awaited.
  explicit Backoff(bool oversubscribed, Core core = Core::own)
      : spins_(oversubscribed ? 0 : 1024), core_(core), oversubscribed_(oversubscribed) {}

  // Both say whether the pause was a nap.
  bool pause() {
    if (spins_ == 0) return rest(-1);
    --spins_;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
    return false;
  }
  // A poll of the network has taken as long as many spins. A nap ends early if `doorbell` becomes
  // readable.
  bool pause_after_poll(int doorbell = -1) {
    constexpr unsigned poll = 16;
    if (spins_ < poll || core_ == Core::shared) return rest(doorbell);
    spins_ -= poll;
    return false;
  }

  // Whether the next pause is a nap.
  [[nodiscard]] bool is_napping() const { return is_napping_; }
  void shorten_naps() {
    if (is_napping_) since_ = std::chrono::steady_clock::now();
  }

 private:
  bool rest(int doorbell);

  unsigned spins_;
  unsigned rests_ = 0;
  Core core_;
  bool oversubscribed_;
  bool is_napping_ = false;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace gshmem::impl
