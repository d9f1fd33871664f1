// The one thread for calls that may block, and that the progress engine must therefore not make:
// copies and launches on the GPU, and registrations with the NIC.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "support/thread.hpp"

namespace gshmem::impl {

// Thread-safe. Tasks run in order, and do not throw.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (!thread_.joinable()) return;
    post(nullptr);
    thread_.join();
  }

  // Unless it runs.
  void start() {
    const std::scoped_lock lock(mutex_);
    if (!thread_.joinable()) thread_ = start_thread("gshmem-worker", [this] { run(); });
  }

  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    ++unfinished_;
    has_backlog_ = true;
    wake_.notify_one();
  }
  // A long task asks this, and makes way.
  [[nodiscard]] bool has_backlog() const { return has_backlog_ || is_flushing_; }

  // Waits until it has no task. A long one makes way.
  void flush() noexcept {
    std::unique_lock lock(mutex_);
    is_flushing_ = true;
    is_idle_.wait(lock, [&] { return unfinished_ == 0; });
    is_flushing_ = false;
  }

 private:
  void run() {
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return !tasks_.empty(); });
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      has_backlog_ = !tasks_.empty();
      lock.unlock();
      if (!task) return;
      std::exchange(task, nullptr)();
      lock.lock();
      if (--unfinished_ == 0) is_idle_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable is_idle_;
  std::deque<std::function<void()>> tasks_;
  size_t unfinished_ = 0;
  std::atomic<bool> has_backlog_ = false;
  std::atomic<bool> is_flushing_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl
