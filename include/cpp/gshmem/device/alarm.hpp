// SPDX-License-Identifier: MIT
// Making the job fail from a kernel.
#pragma once

#include <gshmem/device/claim.hpp>

namespace gshmem::detail {

GSHMEM_DEVICE void raise(const TeamState& team, Fault fault, const void* address, size_t bytes,
                         int pe) {
  const TeamState& state = *in_global_memory(&team);
  Alarm& alarm = *in_global_memory(state.alarm);
  if (!claim(state, Report::alarm, &alarm.state)) return;
  alarm.fault = fault;
  alarm.reporter = state.job_pe;
  alarm.target = pe;
  alarm.address = address_of(address);
  alarm.bytes = bytes;
  store<Order::release, uint32_t>(&alarm.state, Alarm::raised);
}

GSHMEM_DEVICE void raise(const Handle& handle, Fault fault, const void* address, size_t bytes,
                         int pe) {
  raise(handle.memory->state, fault, address, bytes, pe);
}

GSHMEM_DEVICE bool job_failed(const TeamState& state) {
  return load<Order::relaxed>(&state.alarm->state) != Alarm::quiet;
}

}  // namespace gshmem::detail
