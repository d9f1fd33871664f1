#include "compat/process_exit.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace gshmem::compat {
namespace {

ExitSteps exit_steps;
bool is_child;
std::atomic<bool> has_begun;
bool is_unloading;

// The steps wait for peers, and a launcher may kill the PE meanwhile.
void flush_and_run(void (*step)()) {
  (void)std::fflush(stdout);
  step();
}

// Only a handler learns the status. One that a shared object's constructor has registered runs
// after the loader's destructors.
void begin_exit(int status, void* /*unused*/) {
  if (status != 0 || is_forked_child() || has_begun.exchange(true)) return;
  flush_and_run(exit_steps.first);
  if (is_unloading) flush_and_run(exit_steps.last);
}

// The loader calls this after the exit handlers, and after the destructors of the program and of
// every shared object that links this library.
__attribute__((destructor)) void end_exit() {
  is_unloading = true;
  if (is_exiting()) flush_and_run(exit_steps.last);
}

}  // namespace

void run_at_exit(ExitSteps steps) {
  exit_steps = steps;
  is_child = false;
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { is_child = true; });
  on_exit(begin_exit, nullptr);
}

bool is_exiting() { return has_begun && !is_forked_child(); }

bool is_forked_child() { return is_child; }

}  // namespace gshmem::compat
