#include "openshmem/ending.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "openshmem/routine.hpp"
#include "support/exit_monitor.hpp"

namespace gshmem::openshmem {
namespace {

constexpr uint64_t exit_requested = uint64_t{1} << 32;  // above the status
constexpr unsigned seconds_to_exit = 5;

uint64_t* exit_word;
impl::ExitMonitor exit_monitor;
std::atomic<pid_t> ending_thread;
int exit_status;

// Only the first thread to get here returns. The others may hold locks that an exit handler needs,
// so the exit has a deadline.
void begin_to_end(int status) {
  pid_t first = 0;
  if (!ending_thread.compare_exchange_strong(first, gettid())) {
    while (first != gettid()) pause();
    (void)std::fflush(nullptr);
    _exit(exit_status);
  }
  exit_status = status;
  pthread_t timer{};
  const auto exit_at_deadline = [](void* /*unused*/) -> void* {
    for (unsigned left = seconds_to_exit; left > 0;) left = sleep(left);
    _exit(exit_status);
  };
  impl::start_deaf_thread(timer, exit_at_deadline, nullptr);
  (void)std::fflush(nullptr);
}

[[noreturn]] void end() {
  if (state.n_pes > 1) impl::ExitMonitor::wait_for_the_others();
  std::exit(exit_status);
}

// The abort ends the waits of the PEs that are inside a routine.
[[noreturn]] void end_every_pe() {
  if (exit_word != nullptr) {
    const uint64_t word = exit_requested | static_cast<uint32_t>(exit_status);
    gshmem_ctx_t ctx = gshmem_default_ctx(state.job);
    for (int pe = 0; pe < state.n_pes; ++pe) {
      gshmem_atomic(ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_SET, exit_word, &word, nullptr, pe);
    }
    gshmem_quiet(ctx);
  }
  if (state.job != nullptr) gshmem_abort(state.job, "the OpenSHMEM program is ending");
  end();
}

void end_if_requested() {
  const uint64_t word = exit_word != nullptr ? __atomic_load_n(exit_word, __ATOMIC_ACQUIRE) : 0;
  if (word == 0) return;
  begin_to_end(static_cast<int>(word));
  end();
}

__attribute__((format(printf, 1, 0))) void print_line(const char* format, va_list arguments) {
  char text[2048];
  (void)std::vsnprintf(text, sizeof text, format, arguments);
  (void)std::fprintf(stderr, "OpenSHMEM: %s\n", text);
}

}  // namespace

void report(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_line(format, arguments);
  va_end(arguments);
}

void die(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!is_ending()) print_line(format, arguments);
  va_end(arguments);
  begin_to_end(EXIT_FAILURE);
  end_every_pe();
}

void die_of_last_error() {
  if (state.job == nullptr) die("a routine was called before shmem_init or after shmem_finalize");
  if (gshmem_check(state.job) != GSHMEM_OK) end_if_requested();
  die("%s", gshmem_last_error());
}

bool survives(gshmem_status_t status) {
  if (status == GSHMEM_OK) return true;
  check(gshmem_check(state.job));
  gshmem_last_error();  // the routine's result tells the program, so finalize need not warn
  return false;
}

void start_watching(uint64_t* word) {
  exit_word = word;
  if (state.n_pes == 1) return;
  if (const int error = exit_monitor.start(end_if_requested)) {
    die("cannot start a thread (see ulimit -u): %s", std::strerror(error));
  }
}

void stop_watching() {
  if (state.n_pes > 1) exit_monitor.stop();
  exit_word = nullptr;
}

bool is_ending() { return ending_thread != 0; }

}  // namespace gshmem::openshmem

ROUTINE(void, shmem_global_exit, int status) {
  gshmem::openshmem::begin_to_end(status);
  gshmem::openshmem::end_every_pe();
}
