// The one thread that sleeps in poll(), and wakes for a timer, a descriptor or the job's failure.
#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "bootstrap/deadline.hpp"
#include "monitor/failure.hpp"
#include "support/descriptor.hpp"

namespace gshmem::impl {

// Thread-safe. The thread starts with its first watch. A callback is brief, calls nothing here, and
// fails the job if it throws.
class Monitor {
  struct Entry;
  struct Cancel {
    Monitor* monitor;
    void operator()(const Entry* entry) const;
  };

 public:
  using Callback = std::function<void()>;
  // Once it is destroyed, its callback is not running and never will again.
  using Watch = std::unique_ptr<const Entry, Cancel>;

  explicit Monitor(Failure failure) : failure_(failure) {}
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() { stop(); }

  [[nodiscard]] Watch every(milliseconds period, Callback callback);
  [[nodiscard]] Watch once(pollfd event, Callback callback);
  // Unlike a callback, the handler may do anything, even destroy this: it is the thread's last act.
  void on_failure(Callback handler);

  // If the job has failed, the handler runs first, unless it is the caller.
  void stop() noexcept;

 private:
  struct Entry {
    pollfd event;
    milliseconds period;
    Deadline due;
    Callback callback;
  };

  Watch add(Entry entry);
  void start();
  void wake() noexcept;
  void run();

  Failure failure_;
  std::mutex mutex_;  // held while a callback runs
  std::list<Entry> entries_;
  uint64_t changes_ = 0;
  Callback handler_;
  bool stopping_ = false;
  Descriptor doorbell_;
  std::thread thread_;
};

}  // namespace gshmem::impl
