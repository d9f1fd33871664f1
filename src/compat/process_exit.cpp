#include "compat/process_exit.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace gshmem::compat {
namespace {

ExitSteps exit_steps;
bool is_child;
std::atomic<bool> exits_with_0;
bool has_run_first;
bool is_unloading;

// The steps wait for peers, and a launcher may kill the PE meanwhile.
void flush_and_run(void (*step)()) {
  (void)std::fflush(stdout);
  step();
}

void note_status(int status, void* /*unused*/) { exits_with_0 = status == 0; }

void begin_exit(int status, void* /*unused*/) {
  note_status(status, nullptr);
  if (!is_exiting() || std::exchange(has_run_first, true)) return;
  flush_and_run(exit_steps.first);
  if (is_unloading) flush_and_run(exit_steps.last);
}

// Only a handler learns the status, and one that was registered before main() runs after the
// loader's destructors. exit() begins by destroying this object, which registers one in time.
struct StatusHook {
  ~StatusHook() { on_exit(note_status, nullptr); }
};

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
  thread_local const StatusHook hook;
}

bool is_exiting() { return exits_with_0 && !is_forked_child(); }

bool is_forked_child() { return is_child; }

}  // namespace gshmem::compat
