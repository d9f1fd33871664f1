// A team's non-blocking collectives. They run in the order of their calls, on the progress engine
// or on a thread that tests or waits.
#pragma once

#include <cfenv>
#include <deque>

#include "collective/pending.hpp"

namespace gshmem::impl {

// Thread-safe.
class PendingQueue final : private Source {
 public:
  PendingQueue(HostExecutor& executor, Progress& progress)
      : executor_(executor), progress_(progress) {}
  PendingQueue(const PendingQueue&) = delete;
  PendingQueue& operator=(const PendingQueue&) = delete;
  ~PendingQueue() { progress_.remove(*this); }

  // It goes as far as it can at once.
  void push(std::shared_ptr<Pending> pending);
  bool test(const Pending& pending);
  void wait(const Pending& pending);
  // From then on the executor is the caller's.
  void wait_for_all() {
    if (!is_empty_.load(std::memory_order_acquire)) [[unlikely]] {
      wait_until([this] { return is_empty_.load(std::memory_order_acquire); });
    }
  }
  // Drops them all, for a job that ends, and returns whether there were any. From then on no step
  // touches a buffer.
  bool cancel() noexcept;

 private:
  Activity poll() noexcept override;
  [[nodiscard]] bool serves_kernels() const override { return false; }

  struct Entry {
    std::shared_ptr<Pending> pending;
    femode_t arithmetic;  // the caller's rounding, which another thread need not share
  };

  // These two are called under the lock. The first returns whether a call has come further.
  bool advance(Pending::Caller caller);
  void drop_all() noexcept;
  bool try_to_advance();
  void wait_until(const std::function<bool()>& done);

  HostExecutor& executor_;
  Progress& progress_;
  std::mutex mutex_;
  std::deque<Entry> queue_;
  std::atomic<bool> is_empty_ = true;
  std::atomic<bool> was_used_ = false;  // since the last poll
  std::atomic<int> waiters_ = 0;
  std::once_flag is_added_;
};

}  // namespace gshmem::impl
