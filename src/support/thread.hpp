// The library's own threads.
#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>

#include "support/error.hpp"

namespace gshmem::impl {

// A thread that starts while this lives inherits the mask, and so takes no signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

// The thread takes none of the application's signals. `name` has at most 15 characters.
template <class Work>
std::thread start_thread(const char* name, Work work) {
  const SignalsBlocked blocked;
  std::thread thread;
  const Outcome failure = attempt([&] { thread = std::thread(std::move(work)); });
  if (failure) fail(GSHMEM_ERR_SYSTEM, "cannot start a thread (see ulimit -u): ", failure->what());
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

}  // namespace gshmem::impl
