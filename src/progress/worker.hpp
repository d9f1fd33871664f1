// The one thread for calls that may block, and that the progress engine must therefore not make:
// launches on the GPU, and registrations with the NIC.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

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
    has_backlog_ = true;
    wake_.notify_one();
  }
  // A long task asks this, and makes way.
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }

  // For a task that has a result, or may throw.
  template <class Task>
  auto submit(Task task) {
    start();
    const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto result = packaged->get_future();
    post([packaged] { (*packaged)(); });
    return result;
  }

  // Waits for the tasks so far.
  void flush() noexcept {
    std::unique_lock lock(mutex_);
    if (!thread_.joinable()) return;
    lock.unlock();
    submit([] {}).wait();
  }

 private:
  void run() {
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return !tasks_.empty(); });
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      has_backlog_ = !tasks_.empty();
      lock.unlock();
      if (!task) return;
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<bool> has_backlog_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl
