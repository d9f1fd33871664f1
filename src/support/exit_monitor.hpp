// The thread with which the OpenSHMEM and rocSHMEM layers notice that their job is ending. Those
// libraries link none of libgshmem's internals, so it is all inline, and throws nothing.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <ctime>

#include "support/signals.hpp"

namespace gshmem::impl {

// The thread takes none of the application's signals. Returns an errno value.
inline int start_deaf_thread(pthread_t& thread, void* (*body)(void*), void* argument) {
  const SignalsBlocked blocked;
  return pthread_create(&thread, nullptr, body, argument);
}

// Has no destructor, since it may still run while the process exits.
class ExitMonitor {
 public:
  // Calls `look` again and again until stop(). Returns an errno value.
  int start(void (*look)()) {
    look_ = look;
    sem_init(&must_stop_, 0, 0);
    return start_deaf_thread(thread_, run, this);
  }

  void stop() {
    sem_post(&must_stop_);
    pthread_join(thread_, nullptr);
  }

  // Launchers kill the other PEs as soon as one has gone, so each leaves them time to flush.
  static void wait_for_the_others() { usleep(3 * milliseconds_between_looks * 1000); }

 private:
  static constexpr long milliseconds_between_looks = 50;

  static void* run(void* exit_monitor) {
    auto& self = *static_cast<ExitMonitor*>(exit_monitor);
    pthread_setname_np(pthread_self(), "gshmem-exit");
    for (timespec until{};; self.look_()) {
      clock_gettime(CLOCK_MONOTONIC, &until);
      until.tv_nsec += milliseconds_between_looks * 1'000'000;
      until.tv_sec += until.tv_nsec / 1'000'000'000;
      until.tv_nsec %= 1'000'000'000;
      if (sem_clockwait(&self.must_stop_, CLOCK_MONOTONIC, &until) == 0) return nullptr;
    }
  }

  void (*look_)() = nullptr;
  pthread_t thread_{};
  sem_t must_stop_{};
};

}  // namespace gshmem::impl
