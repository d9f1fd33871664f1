// Starting and finishing, and what a program may ask about the library.
#include <pthread.h>
#include <shmemx.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "compat/mpi.hpp"
#include "compat/process_exit.hpp"
#include "openshmem/aligned_blocks.hpp"
#include "openshmem/environment.hpp"
#include "openshmem/routine.hpp"
#include "openshmem/segments.hpp"

namespace gshmem::openshmem {

constinit State state;

namespace {

std::atomic<int> open_inits;
bool has_called_start_pes;
bool has_handlers;

void finish() {
  close_teams();
  // Until every PE is here, one may still call shmem_global_exit.
  check(gshmem_barrier(state.world));
  stop_watching();
  gshmem_job_t job = state.job;
  state = {};
  open_inits = 0;
  has_called_start_pes = false;
  if (gshmem_finalize(job) != GSHMEM_OK) die("%s", gshmem_last_error());
  unmap_aligned_blocks();
}

bool may_wait_for_peers() { return open_inits > 0 && !is_ending() && !state.is_pe_no_more; }

void finish_at_exit() {
  if (!compat::is_exiting() || !may_wait_for_peers()) return;
  finish();
  state.is_pe_no_more = true;
}

bool start() {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.settings = settings_from_environment();
  if (options.settings == nullptr) return false;
  const bool program_has_mpi = compat::is_mpi_running();
  if (gshmem_init(&options, &state.job) != GSHMEM_OK) {
    report("%s", gshmem_last_error());
    return false;
  }
  state.world = gshmem_world(state.job);
  state.my_pe = gshmem_my_pe(state.job);
  state.n_pes = gshmem_n_pes(state.job);
  state.all_share_memory = gshmem_team_n_pes(gshmem_shared_team(state.job)) == state.n_pes;
  state.has_cpu_atomics = gshmem_has_cpu_atomics(state.job) != 0;
  if (state.my_pe == 0) print_requested_information();

  void* exit_word = nullptr;
  check(gshmem_calloc(state.job, GSHMEM_SPACE_HOST, 1, sizeof(uint64_t), &exit_word));
  add_to_heap_area(exit_word, sizeof(uint64_t));
  share_segments();
  open_teams();
  start_watching(static_cast<uint64_t*>(exit_word));
  compat::run_at_exit({[] {}, finish_at_exit});
  if (program_has_mpi && !state.all_share_memory) compat::before_mpi_finalize(finish_at_exit);
  if (!std::exchange(has_handlers, true)) {
    pthread_atfork(nullptr, nullptr, [] { state.is_pe_no_more = true; });
  }
  state.is_pe_no_more = false;
  return true;
}

bool init(int requested) {
  if (open_inits == 0 && !start()) return false;
  int threads = requested == SHMEM_THREAD_MULTIPLE ? 1 : 0;
  check(gshmem_reduce(state.world, &threads, &threads, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
  if (threads != 0) state.threads_requested = true;
  ++open_inits;
  return true;
}

void init_or_exit() {
  if (!init(SHMEM_THREAD_SERIALIZED)) pshmem_global_exit(EXIT_FAILURE);
}

// With a handle the program can use GPUs. That may give a job on one node a network, and the NIC
// its atomics.
template <class Handle>
Handle hand_out(Handle handle) {
  if (state.all_share_memory) __atomic_store_n(&state.has_cpu_atomics, false, __ATOMIC_RELAXED);
  return handle;
}

}  // namespace
}  // namespace gshmem::openshmem

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

ROUTINE(void, shmem_init, void) { init_or_exit(); }

ROUTINE(int, shmem_init_thread, int requested, int* provided) {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
    report("shmem_init_thread: %d is no thread level", requested);
    return 1;
  }
  if (!init(requested)) return 1;
  if (provided != nullptr) pshmem_query_thread(provided);
  return 0;
}

ROUTINE(void, start_pes, int /*npes*/) {
  if (!has_called_start_pes) init_or_exit();
  has_called_start_pes = true;
}

ROUTINE(void, shmem_finalize, void) {
  if (!may_wait_for_peers()) return;
  if (open_inits == 1) return finish();
  check(gshmem_barrier(state.world));
  --open_inits;
}

ROUTINE(void, shmem_query_initialized, int* initialized) { *initialized = open_inits > 0 ? 1 : 0; }

ROUTINE(void, shmem_query_thread, int* provided) {
  *provided = state.threads_requested ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SERIALIZED;
}

ROUTINE(int, shmem_my_pe, void) { return state.my_pe; }
ROUTINE(int, shmem_n_pes, void) { return state.n_pes; }
SECOND_NAME(_my_pe, shmem_my_pe)
SECOND_NAME(_num_pes, shmem_n_pes)

ROUTINE(int, shmem_pe_accessible, int pe) { return pe >= 0 && pe < state.n_pes ? 1 : 0; }

ROUTINE(void, shmem_info_get_version, int* major, int* minor) {
  *major = SHMEM_MAJOR_VERSION;
  *minor = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, char* name) {
  std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

ROUTINE(void, shmem_pcontrol, int /*level*/, ...) {}

gshmem_job_t shmemx_gshmem_job() { return hand_out(state.job); }
gshmem_team_t shmemx_gshmem_team(shmem_team_t team) { return hand_out(handle_of(team)); }
gshmem_ctx_t shmemx_gshmem_ctx(shmem_ctx_t ctx) { return hand_out(context_of(ctx).handle); }
