#include "progress/backoff.hpp"

#include <poll.h>

#include <algorithm>
#include <thread>

namespace gshmem::impl {

bool Backoff::rest(int doorbell) {
  using namespace std::chrono_literals;
  using std::chrono::nanoseconds;
  const bool yields = core_ == Core::own;
  const unsigned untimed = yields ? 16 : 0;
  if (rests_ == untimed) since_ = std::chrono::steady_clock::now();
  if (rests_ <= untimed) ++rests_;
  const nanoseconds waited = rests_ > untimed ? std::chrono::steady_clock::now() - since_ : 0ns;
  if (!is_napping_) {
    is_napping_ = waited >= (yields ? 2000us : oversubscribed_ ? 0us : 50us);
    if (yields) std::this_thread::yield();
    return false;
  }
  // A nap in proportion to the wait so far lengthens it by a few percent at most.
  const timespec nap{0, std::clamp<nanoseconds>(waited / (yields ? 64 : 16), 20us, 1ms).count()};
  pollfd wake{doorbell, POLLIN, 0};
  ppoll(&wake, 1, &nap, nullptr);
  return true;
}

}  // namespace gshmem::impl
