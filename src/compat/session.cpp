#include "compat/session.hpp"

#include <atomic>
#include <utility>

#include "compat/environment.hpp"
#include "compat/errors.hpp"
#include "compat/mpi.hpp"
#include "compat/process_exit.hpp"

namespace gshmem::compat {

constinit Session session;

namespace {

std::atomic<int> open_inits;
bool all_are_leaving;

void wait_until_all_leave() {
  if (!std::exchange(all_are_leaving, true)) check(gshmem_barrier(session.world));
}

// Peers may use this PE's GPU memory until they leave too, and that needs its GPU runtime.
void before_runtimes_exit() {
  if (session.job == nullptr) finalize_started_mpi();
  if (layer.has_kernels && is_in_job()) wait_until_all_leave();
}

void leave_if_exiting() {
  if (is_exiting() && is_in_job()) leave();
}

void after_program_exits() {
  leave_if_exiting();
  if (session.job == nullptr) finalize_started_mpi();
}

void hook_exit() { run_at_exit({before_runtimes_exit, after_program_exits}); }

}  // namespace

void start_programs_mpi() {
  start_mpi();
  hook_exit();
}

bool join(gshmem_options_t options, const Environment& environment) {
  const bool program_has_mpi = is_mpi_running();
  options.settings = environment.settings();
  gshmem_job_t job = nullptr;
  if (const gshmem_status_t status = gshmem_init(&options, &job); status != GSHMEM_OK) {
    report("%s%s", gshmem_last_error(), status == GSHMEM_ERR_SETTING ? environment.origins() : "");
    return false;
  }
  const int n_pes = gshmem_n_pes(job);
  session = {job, gshmem_world(job), gshmem_my_pe(job), n_pes,
             gshmem_team_n_pes(gshmem_shared_team(job)) == n_pes};
  hook_exit();
  // An exit handler of the program may finalize the MPI that carries the job.
  if (program_has_mpi && !session.all_share_memory) before_mpi_finalize(leave_if_exiting);
  end_with(job);
  return true;
}

void leave() {
  layer.close();
  wait_until_all_leave();  // until then, a PE may still request a global exit
  all_are_leaving = false;
  open_inits = 0;
  session.world = nullptr;
  if (gshmem_finalize(std::exchange(session.job, nullptr)) != GSHMEM_OK) {
    die("%s", gshmem_last_error());
  }
}

void count_init() {
  if (++open_inits == 1 && layer.has_kernels) hook_exit();  // the GPU runtime has started by now
}

void finalize() {
  if (!is_initialized() || !is_in_job()) return;
  if (open_inits == 1) return leave();
  check(gshmem_barrier(session.world));
  --open_inits;
}

bool is_initialized() { return open_inits > 0; }

bool is_in_job() { return session.job != nullptr && !is_forked_child() && !is_ending(); }

}  // namespace gshmem::compat
