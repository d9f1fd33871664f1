#include "rocshmem/ending.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "rocshmem/state.hpp"
#include "support/exit_monitor.hpp"

namespace gshmem::roc {
namespace {

// The reason for an abort, which the status follows.
constexpr const char* exit_request = "rocshmem_global_exit with status ";

impl::ExitMonitor exit_monitor;
std::atomic<gshmem_job_t> watched;

// Exit handlers do not run, as in MPI_Abort: they might wait for kernels or for other PEs.
[[noreturn]] void end(int status, const std::string& reason, bool is_error) {
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) pause();
  if (is_error) report(reason);
  gshmem_job_t job = watched;
  (void)std::fflush(nullptr);
  if (job != nullptr) gshmem_abort(job, reason.c_str());
  if (job != nullptr) impl::ExitMonitor::wait_for_the_others();
  _exit(status);
}

void end_if_failed() {
  if (gshmem_check(watched) != GSHMEM_OK) die_of_last_error();
}

}  // namespace

void report(const std::string& text) { (void)std::fprintf(stderr, "rocSHMEM: %s\n", text.c_str()); }

void die(const std::string& cause) { end(EXIT_FAILURE, cause, true); }

void die_of_last_error() {
  if (watched == nullptr)
    die("a routine was called before rocshmem_init or after rocshmem_finalize");
  const char* request = std::strstr(gshmem_last_error(), exit_request);
  if (request == nullptr) die(gshmem_last_error());
  end(static_cast<int>(std::strtol(request + std::strlen(exit_request), nullptr, 10)), request,
      false);
}

int result_of(gshmem_status_t status) {
  if (status == GSHMEM_OK) return rocshmem::ROCSHMEM_SUCCESS;
  if (watched == nullptr || gshmem_check(watched) != GSHMEM_OK) die_of_last_error();
  report(gshmem_last_error());
  return rocshmem::ROCSHMEM_ERROR;
}

void start_watching(gshmem_job_t job) {
  watched = job;
  if (const int error = exit_monitor.start(end_if_failed))
    die(std::string("cannot start a thread (see ulimit -u): ") + std::strerror(error));
}

void stop_watching() {
  exit_monitor.stop();
  watched = nullptr;
}

}  // namespace gshmem::roc

void rocshmem::rocshmem_global_exit(int status) {
  gshmem::roc::end(status, gshmem::roc::exit_request + std::to_string(status), false);
}
