// The clock of the waits in kernels and streams, and the reader of the notes that they leave.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/host_watchdog.hpp"
#include "gpu/driver.hpp"

namespace gshmem::impl {

class KernelWatchdog {
 public:
  KernelWatchdog(Device& device, const HostWatchdog& watchdog, const Settings& settings);
  KernelWatchdog(const KernelWatchdog&) = delete;
  KernelWatchdog& operator=(const KernelWatchdog&) = delete;
  ~KernelWatchdog();

  [[nodiscard]] detail::WatchdogState* watchdog() const { return state_.get(); }

 private:
  [[nodiscard]] uint32_t age_for(milliseconds limit) const;
  void run();
  void read_note();

  const HostWatchdog& watchdog_;
  const Settings& settings_;
  milliseconds tick_;
  std::unique_ptr<detail::WatchdogState, std::function<void(void*)>> state_;
  Deadline next_report_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl
