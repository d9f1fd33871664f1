// Runs a function that replaces pages, while nothing else writes to them.
#pragma once

// Marks such code. A paused thread may hold any lock, a sanitizer's included, so it calls only its
// own kind and syscall(). It may also read a sanitizer's red zones.
#if __has_attribute(disable_sanitizer_instrumentation)
#define GSHMEM_BARE \
  __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#else
#define GSHMEM_BARE __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

namespace gshmem::impl {

// To a paused thread it looks like a call of setuid: a sleep or a poll may end early with EINTR.
enum class OtherThreads { run, pause };

// Calls `work` on a stack of its own, with signals blocked. Returns its result, which is 0 or an
// errno value; ETIMEDOUT means that some thread did not pause. Allocates nothing with malloc. One
// call at a time.
int run_bare(OtherThreads others, int (*work)(const void*), const void* argument) noexcept;

}  // namespace gshmem::impl
