// Runs a function while nothing else in the process writes to memory.
#pragma once

// Marks code that runs alone. A stopped thread may hold any lock, a sanitizer's included, so such
// code calls only its own kind and syscall(). It may also read a sanitizer's red zones.
#if __has_attribute(disable_sanitizer_instrumentation)
#define GSHMEM_BARE \
  __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#else
#define GSHMEM_BARE __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

namespace gshmem::impl {

// Stops the other threads, blocks signals and calls `work` on a stack of its own. Returns its
// result, which is 0 or an errno value; ETIMEDOUT means that some thread did not stop. To the other
// threads this looks like a call of setuid: a sleep or a poll may end early with EINTR.
// Allocates nothing with malloc. One call at a time.
int stop_the_world(int (*work)(const void*), const void* argument) noexcept;

}  // namespace gshmem::impl
