// Keeps the time for the waits in kernels and streams, and reads the notes that long ones leave.
#pragma once

#include "gpu/driver.hpp"
#include "monitor/host_watchdog.hpp"
#include "monitor/monitor.hpp"

namespace gshmem::impl {

class KernelWatchdog {
 public:
  KernelWatchdog(Device& device, Monitor& monitor, const HostWatchdog& watchdog,
                 const Settings& settings);

  [[nodiscard]] detail::WatchdogState* state() const { return state_.get(); }

 private:
  [[nodiscard]] uint32_t age_for(milliseconds limit) const;
  void tick();
  void read_note();

  const HostWatchdog& watchdog_;
  const Settings& settings_;
  milliseconds tick_;
  std::unique_ptr<detail::WatchdogState, std::function<void(void*)>> state_;
  uint32_t last_waiting_ = 0;
  Deadline next_report_;
  Monitor::Watch clock_;
};

}  // namespace gshmem::impl
