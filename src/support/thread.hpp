// The library's own threads.
#pragma once

#include <pthread.h>

#include <thread>

#include "support/error.hpp"
#include "support/signals.hpp"

namespace gshmem::impl {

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
