// Starting and finishing, and what a program may ask about the library.
#include <shmemx.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "compat/environment.hpp"
#include "compat/segments.hpp"
#include "openshmem/routine.hpp"

namespace gshmem::compat {

static void close_layer() {
  openshmem::close_teams();
  openshmem::free_aligned_blocks();
  openshmem::state = {};
  std::ranges::fill(areas, Area{});
}

constinit const Layer layer{
    .name = "OpenSHMEM", .prefix = "shmem", .has_kernels = false, .close = close_layer};

}  // namespace gshmem::compat

namespace gshmem::openshmem {

constinit State state;

namespace {

// The specification's variables. Any value counts, even an empty one.
struct Variable {
  const char* name;
  const char* old_name;
  const char* meaning;

  [[nodiscard]] const char* name_in_use() const {
    return std::getenv(name) == nullptr && std::getenv(old_name) != nullptr ? old_name : name;
  }
  [[nodiscard]] const char* value() const { return std::getenv(name_in_use()); }
};

constexpr Variable version{"SHMEM_VERSION", "SMA_VERSION", "Print the version at start-up."};
constexpr Variable info{"SHMEM_INFO", "SMA_INFO", "Print this text at start-up."};
constexpr Variable heap_size{
    "SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE",
    "The least size of the heap, such as 20m or 3.1G. The heap grows as needed."};
constexpr Variable debug{"SHMEM_DEBUG", "SMA_DEBUG", "Log as GSHMEM_LOG=debug does."};

Environment read_environment() {
  Environment environment;
  if (debug.value() != nullptr) environment.set(debug.name_in_use(), "GSHMEM_LOG", "debug");
  if (heap_size.value() != nullptr) {
    // A heap without a cap is at least as large as any size that fits the machine.
    environment.check_size(heap_size.name_in_use(), heap_size.value());
    environment.set(heap_size.name_in_use(), "GSHMEM_HEAP_SIZE", "0");
  }
  return environment;
}

void print_requested_information() {
  if (version.value() == nullptr && info.value() == nullptr) return;
  std::printf("%s %s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, gshmem_version(),
              SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
  if (info.value() != nullptr) {
    for (const Variable& variable : {version, info, heap_size, debug}) {
      std::printf("  %-21s %-10s %s\n", variable.name,
                  variable.value() != nullptr ? variable.value() : "(not set)", variable.meaning);
    }
    std::puts("gshmem-info shows the other settings.");
  }
  (void)std::fflush(stdout);
}

bool start() {
  const Environment environment = read_environment();
  if (!environment.is_valid() || !join(GSHMEM_OPTIONS_DEFAULT, environment)) return false;
  state.has_cpu_atomics = gshmem_has_cpu_atomics(session.job) != 0;
  if (session.my_pe == 0) print_requested_information();

  // The teams need an address in the heap, to learn where the peers' heaps lie.
  void* block = nullptr;
  check(gshmem_malloc(session.job, GSHMEM_SPACE_HOST, 1, &block));
  add_to_heap_area(block, 1);
  share_segments();
  open_teams();
  return true;
}

bool init(int requested) {
  if (!is_initialized() && !start()) return false;
  int threads = requested == SHMEM_THREAD_MULTIPLE ? 1 : 0;
  check(gshmem_reduce(session.world, &threads, &threads, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
  if (threads != 0) state.threads_requested = true;
  count_init();
  return true;
}

void init_or_exit() {
  if (!init(SHMEM_THREAD_SERIALIZED)) global_exit(EXIT_FAILURE);
}

// With a handle the program can use GPUs. That may give a job on one node a network, and the NIC
// its atomics.
template <class Handle>
Handle hand_out(Handle handle) {
  if (session.all_share_memory) __atomic_store_n(&state.has_cpu_atomics, false, __ATOMIC_RELAXED);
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
  if (!state.has_called_start_pes) init_or_exit();
  state.has_called_start_pes = true;
}

ROUTINE(void, shmem_finalize, void) { finalize(); }
ROUTINE(void, shmem_global_exit, int status) { global_exit(status); }

ROUTINE(void, shmem_query_initialized, int* initialized) {
  *initialized = is_initialized() ? 1 : 0;
}

ROUTINE(void, shmem_query_thread, int* provided) {
  *provided = state.threads_requested ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SERIALIZED;
}

ROUTINE(int, shmem_my_pe, void) { return session.my_pe; }
ROUTINE(int, shmem_n_pes, void) { return session.n_pes; }
SECOND_NAME(_my_pe, shmem_my_pe)
SECOND_NAME(_num_pes, shmem_n_pes)

ROUTINE(int, shmem_pe_accessible, int pe) {
  return static_cast<unsigned>(pe) < default_context.n_pes ? 1 : 0;
}

ROUTINE(void, shmem_info_get_version, int* major, int* minor) {
  *major = SHMEM_MAJOR_VERSION;
  *minor = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, char* name) {
  std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

ROUTINE(void, shmem_pcontrol, int /*level*/, ...) {}

gshmem_job_t shmemx_gshmem_job() { return hand_out(session.job); }
gshmem_team_t shmemx_gshmem_team(shmem_team_t team) { return hand_out(handle_of(team)); }
gshmem_ctx_t shmemx_gshmem_ctx(shmem_ctx_t ctx) { return hand_out(context_of(ctx).handle); }
