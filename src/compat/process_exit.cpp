#include "compat/process_exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace gshmem::compat {
namespace {

ExitSteps exit_steps;
pid_t owner;
std::atomic<bool> has_begun;
bool is_unloading;

// The steps wait for peers, and a launcher may kill the PE meanwhile.
void flush_and_take(void (*step)()) {
  (void)std::fflush(stdout);
  step();
}

// Only a handler learns the status. One that a shared object's constructor has registered runs
// after the loader's destructors.
void begin_exit(int status, void* /*unused*/) {
  if (status != 0 || is_forked_child() || has_begun.exchange(true)) return;
  flush_and_take(exit_steps.first);
  if (is_unloading) flush_and_take(exit_steps.last);
}

// The loader calls this after the exit handlers, and after the destructors of the program and of
// every shared object that links this library.
__attribute__((destructor)) void end_exit() {
  is_unloading = true;
  if (is_exiting()) flush_and_take(exit_steps.last);
}

}  // namespace

void run_at_exit(ExitSteps steps) {
  exit_steps = steps;
  owner = getpid();
  on_exit(begin_exit, nullptr);
}

bool is_exiting() { return has_begun && !is_forked_child(); }

bool is_forked_child() { return getpid() != owner; }

}  // namespace gshmem::compat
