// Hooks into exit(), for programs that do not finalize. They run only if the status is 0, since
// the peers of a PE that fails may never come, and not in a forked child.
#pragma once

namespace gshmem::compat {

struct ExitSteps {
  void (*first)();  // before the exit handlers of the runtimes that have started so far
  void (*last)();   // after all of the program's own exit handlers and destructors
};

// Call it again after starting another runtime. Each step still runs once.
void run_at_exit(ExitSteps steps);

// Whether exit() is under way, and runs these steps.
bool is_exiting();

bool is_forked_child();

}  // namespace gshmem::compat
