// SPDX-License-Identifier: MIT
// Chooses the one thread that writes a report for the host.
#pragma once

#include <gshmem/device/layout.hpp>
#include <gshmem/device/vendor.hpp>

namespace gshmem::detail {

enum class Report { alarm, watchdog };

// Whether the caller may write the report whose state is that word of pinned memory. On a link
// without atomics only the team's threads take turns, by a lock in GPU memory.
GSHMEM_DEVICE bool claim(const TeamState& state, Report report, uint32_t* word) {
  const bool is_locked = state.no_host_updates != 0;
  uint32_t* const contested = is_locked ? &state.claim_locks[static_cast<int>(report)] : word;
  if (compare_exchange<uint32_t>(contested, Alarm::quiet, Alarm::claimed) != Alarm::quiet)
    return false;
  if (!is_locked) return true;
  full_fence();
  const bool is_first = load<Order::relaxed>(word) == Alarm::quiet;
  if (is_first) store<Order::relaxed, uint32_t>(word, Alarm::claimed);
  store<Order::release, uint32_t>(contested, Alarm::quiet);
  return is_first;
}

}  // namespace gshmem::detail
