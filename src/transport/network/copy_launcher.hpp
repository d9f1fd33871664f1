// The host's side of <gshmem/device/mailbox.hpp>. Its callers never enter the GPU's runtime, which
// the application may keep locked until the network has delivered: a thread of its own does.
#pragma once

#include <atomic>
#include <gshmem/device/mailbox.hpp>
#include <thread>

#include "bootstrap/deadline.hpp"
#include "gpu/driver.hpp"
#include "support/health.hpp"

namespace gshmem::impl::net {

// One thread at a time calls it.
class CopyLauncher {
 public:
  CopyLauncher(Device& device, const Health& health);
  CopyLauncher(const CopyLauncher&) = delete;
  CopyLauncher& operator=(const CopyLauncher&) = delete;
  ~CopyLauncher() { close(); }

  // In GPU memory.
  [[nodiscard]] detail::MailboxKey* key() const { return key_; }

  [[nodiscard]] bool has_room() const { return added_ < done() + detail::work_slots; }
  // Both ends are memory that kernels can touch.
  void add(char* dest, const void* source, size_t bytes);
  // What follows comes after what went before.
  void end_phase() { leader_ = nullptr; }

  // Lets the GPU start. Call it often while work items are out.
  void dispatch();
  // Returns once all are done.
  void finish();

 private:
  [[nodiscard]] uint64_t done() const { return __atomic_load_n(&box_->done, __ATOMIC_ACQUIRE); }
  void run();
  void close() noexcept;

  Device& device_;
  Health health_;
  detail::Mailbox* box_ = nullptr;
  detail::MailboxKey* key_ = nullptr;
  gshmem_stream_t stream_ = nullptr;

  uint64_t added_ = 0;
  detail::Mailbox::Slot* leader_ = nullptr;  // of the phase that is open
  uint64_t last_done_ = 0;
  Deadline last_progress_;

  static constexpr uint64_t closing = UINT64_MAX;
  std::atomic<uint64_t> posted_ = 0;
  std::atomic<uint64_t> last_large_ =
      0;  // the end of the latest work item that is a phase by itself
  std::atomic<bool> is_broken_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl::net
