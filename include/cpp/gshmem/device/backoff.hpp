// SPDX-License-Identifier: MIT
// Standing in a long line. Hundreds of waves that poll one word delay the one whose turn it is.
#pragma once

#include <gshmem/device/vendor.hpp>

namespace gshmem::detail {

// Sleeps until the count at `front` is near `place`, and returns it. It returns too if the count
// stands still, so that the caller's own wait sees to failures. It cannot oversleep if each step
// of the count takes twice `nanoseconds_each`.
GSHMEM_DEVICE uint64_t back_off_in_queue(const uint64_t* front, uint64_t place,
                                         unsigned nanoseconds_each) {
  constexpr uint64_t near = 768;  // short naps take longer than asked
  constexpr uint64_t longest_nap = 100000;
  constexpr unsigned longest_standstill = 10 * longest_nap;
  uint64_t count = load<Order::relaxed>(front);
  GSHMEM_NO_UNROLL
  for (unsigned standstill = 0; count + near < place && standstill < longest_standstill;) {
    const auto time =
        static_cast<unsigned>(smaller((place - count) * nanoseconds_each, longest_nap));
    nap(time);
    const uint64_t before = count;
    count = load<Order::relaxed>(front);
    standstill = count == before ? standstill + time : 0;
  }
  return count;
}

}  // namespace gshmem::detail
