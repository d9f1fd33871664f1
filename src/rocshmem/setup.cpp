// Starting and finishing, and what a program may ask about the library.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "compat/mpi.hpp"
#include "compat/process_exit.hpp"
#include "rocshmem/environment.hpp"
#include "rocshmem/state.hpp"

namespace gshmem::roc {

constinit State state;

namespace {

using rocshmem::ROCSHMEM_ERROR;
using rocshmem::ROCSHMEM_SUCCESS;

std::mutex mutex;
gshmem_job_t joined;  // before state.job, if the program asks for its PE number first
int open_inits;
int my_pe = -1;  // these two outlast the job
int n_pes = -1;
bool has_waited_at_exit;

using namespace compat;  // NOLINT(google-build-using-namespace)

bool is_pe() { return !is_forked_child(); }

void leave() {
  // Until every PE is here, one may still call rocshmem_global_exit.
  if (!std::exchange(has_waited_at_exit, false)) check(gshmem_barrier(gshmem_world(joined)));
  stop_serving_source_files();
  stop_watching();
  close_teams();
  state = {};
  open_inits = 0;
  if (gshmem_finalize(std::exchange(joined, nullptr)) != GSHMEM_OK) die(gshmem_last_error());
}

void leave_if_exiting() {
  if (is_exiting() && joined != nullptr) leave();
}

// Peers may use this PE's GPU memory until they exit too, so it waits while its GPU runtime works.
void leave_at_exit() {
  run_at_exit({[] {
                 if (joined == nullptr) return finalize_started_mpi();
                 check(gshmem_barrier(gshmem_world(joined)));
                 has_waited_at_exit = true;
               },
               [] {
                 leave_if_exiting();
                 finalize_started_mpi();
               }});
}

void start_programs_mpi() {
  start_mpi();
  leave_at_exit();
}

bool join(gshmem_options_t options, const Environment& environment) {
  options.settings = environment.settings.c_str();
  if (const gshmem_status_t status = gshmem_init(&options, &joined); status != GSHMEM_OK) {
    report(gshmem_last_error() + (status == GSHMEM_ERR_SETTING ? environment.origins : ""));
    return false;
  }
  my_pe = gshmem_my_pe(joined);
  n_pes = gshmem_n_pes(joined);
  start_watching(joined);
  leave_at_exit();
  return true;
}

bool join_launchers_job(const Environment& environment) {
  start_programs_mpi();
  return join(GSHMEM_OPTIONS_DEFAULT, environment);
}

// Without options, the PEs are the launcher's.
int init(const gshmem_options_t* options) {
  if (open_inits > 0) {
    ++open_inits;
    return ROCSHMEM_SUCCESS;
  }
  const std::optional<Environment> environment = read_environment();
  if (!environment) return ROCSHMEM_ERROR;
  if (options != nullptr && joined != nullptr) leave();
  if (joined == nullptr &&
      !(options != nullptr ? join(*options, *environment) : join_launchers_job(*environment))) {
    return ROCSHMEM_ERROR;
  }
  state = {joined, environment->heap, {}};
  if (result_of(open_teams(environment->most_teams)) != ROCSHMEM_SUCCESS) {
    leave();
    return ROCSHMEM_ERROR;
  }
  int device = 0;
  check(gshmem_gpu_device(joined, &device));
  serve_source_files(device);
  leave_at_exit();
  if (is_mpi_running() && gshmem_team_n_pes(gshmem_shared_team(joined)) < n_pes) {
    before_mpi_finalize(leave_if_exiting);
  }
  open_inits = 1;
  check(gshmem_barrier(gshmem_world(joined)));
  return ROCSHMEM_SUCCESS;
}

int init_on(const void* comm) {
  const std::scoped_lock lock(mutex);
  if (comm == nullptr) return init(nullptr);
  start_programs_mpi();
  const std::optional<int> handle = fortran_handle_of(comm);
  if (!handle) {
    report("a communicator was given, but MPI is not running; start the program with mpirun");
    return ROCSHMEM_ERROR;
  }
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.mpi_comm = &*handle;
  return init(&options);
}

void learn_place() {
  const std::scoped_lock lock(mutex);
  if (n_pes > 0) return;
  // Joining would bind all ranks, though only some may go on to start a job.
  if (const std::optional<Place> place = place_in_mpi()) {
    my_pe = place->rank;
    n_pes = place->size;
    return;
  }
  const std::optional<Environment> environment = read_environment();
  if (!environment || !join_launchers_job(*environment)) rocshmem::rocshmem_global_exit(1);
}

int refuse(const std::string& cause) {
  report(cause);
  return ROCSHMEM_ERROR;
}

}  // namespace

bool is_in_job() { return state.job != nullptr && is_pe(); }

Defaults& host_defaults() { return state.defaults; }

void init_or_exit(const void* comm) {
  if (init_on(comm) != ROCSHMEM_SUCCESS) rocshmem::rocshmem_global_exit(1);
}

int host_my_pe() {
  if (state.job == nullptr) learn_place();
  return my_pe;
}

int host_n_pes() {
  if (state.job == nullptr) learn_place();
  return n_pes;
}

}  // namespace gshmem::roc

namespace rocshmem {

using namespace gshmem::roc;  // NOLINT(google-build-using-namespace)

void rocshmem_init() { init_or_exit(nullptr); }

int rocshmem_init_thread(int /*requested*/, int* provided) {
  rocshmem_init();
  if (provided != nullptr) *provided = ROCSHMEM_THREAD_MULTIPLE;
  return ROCSHMEM_SUCCESS;
}

int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t* attr) {
  if (attr == nullptr) return refuse("rocshmem_init_attr: attr is NULL");
  if (flags == ROCSHMEM_INIT_WITH_MPI_COMM) return init_on(attr->mpi_comm);
  if (flags != ROCSHMEM_INIT_WITH_UNIQUEID) {
    return refuse("rocshmem_init_attr: " + std::to_string(flags) + " is no way to start");
  }
  gshmem_unique_id_t id{};
  std::memcpy(id.bytes, attr->uid.data(), sizeof id);
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.unique_id = &id;
  options.rank = attr->rank;
  options.n_pes = attr->nranks;
  const std::scoped_lock lock(mutex);
  return init(&options);
}

int rocshmem_get_uniqueid(rocshmem_uniqueid_t* uid) {
  if (uid == nullptr) return refuse("rocshmem_get_uniqueid: uid is NULL");
  gshmem_unique_id_t id{};
  if (gshmem_make_unique_id(&id) != GSHMEM_OK) return refuse(gshmem_last_error());
  std::memcpy(uid->data(), id.bytes, sizeof id);
  return ROCSHMEM_SUCCESS;
}

int rocshmem_set_attr_uniqueid_args(int rank, int nranks, rocshmem_uniqueid_t* uid,
                                    rocshmem_init_attr_t* attr) {
  if (uid == nullptr || attr == nullptr) {
    return refuse("rocshmem_set_attr_uniqueid_args: uid or attr is NULL");
  }
  *attr = {rank, nranks, *uid, nullptr};
  return ROCSHMEM_SUCCESS;
}

void rocshmem_finalize() {
  const std::scoped_lock lock(mutex);
  if (open_inits == 0 || !is_pe()) return;
  if (open_inits == 1) return leave();
  check(gshmem_barrier(gshmem_world(joined)));
  --open_inits;
}

void rocshmem_info_get_version(int* major, int* minor) {
  *major = ROCSHMEM_MAJOR_VERSION;
  *minor = ROCSHMEM_MINOR_VERSION;
}

void rocshmem_info_get_name(char* name) {
  std::memcpy(name, ROCSHMEM_VENDOR_STRING, sizeof ROCSHMEM_VENDOR_STRING);
}

void rocshmem_vendor_get_version_info(int* major, int* minor, int* patch) {
  *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
  *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
  *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}

void rocshmem_dump_stats() {
  if (my_pe == 0) report("set GSHMEM_STATS=1 to get the host's statistics at rocshmem_finalize");
}

void rocshmem_reset_stats() {}

gshmem_job_t rocshmemx_gshmem_job() { return state.job; }

}  // namespace rocshmem
