#include "transport/mpi/runtime.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

#include "support/error.hpp"

namespace gshmem::impl::mpi {
namespace {

std::atomic<int> open_uses = 0;
std::atomic<bool> has_failed_job = false;
pid_t starter = 0;  // the process in which MPI was started here, and not its forked child
std::atomic<bool> is_exiting = false;  // only set in that process
int exit_status = 0;

std::mutex uses_mutex;
std::set<Use*>* uses;  // never destroyed, since an exit handler may end a job

bool says(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

// Works before MPI_Init too. The text is padded with zeros.
std::string describe_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text;
}

// Both exit() and the end of a job call this, since an exit handler may end the last job.
void finalize_if_done() {
  if (!is_exiting || open_uses != 0 || (exit_status != 0 && has_failed_job)) return;
  if (!says(MPI_Finalized)) MPI_Finalize();
}

void note_exit(int status, void* /*unused*/) {
  exit_status = status;
  is_exiting = getpid() == starter;
}

void finalize_at_exit(int status, void* /*unused*/) {
  note_exit(status, nullptr);
  finalize_if_done();
}

// A handler that was registered before main() runs only after the destructors of MPI's libraries.
// exit() begins by destroying this object, which registers one in time.
struct ExitHook {
  ~ExitHook() { on_exit(note_exit, nullptr); }
};

// Open MPI 5 skips PMIx_Init if PMIx is connected already, and then aborts for lack of its own
// name. So make that call for it. Closing PMIx first is no remedy: now and then the server takes
// the process for lost, and a later fence hangs.
void connect_open_mpi_5_to_pmix() {
  constexpr size_t offset_of_myprocid = 8;  // in opal_process_info_t of the 5.0 series
  auto* process_info = static_cast<char*>(dlsym(RTLD_DEFAULT, "opal_process_info"));
  auto* is_connected = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PMIx_Initialized"));
  auto* connect = reinterpret_cast<int (*)(void*, void*, size_t)>(dlsym(RTLD_DEFAULT, "PMIx_Init"));
  if (library_name().starts_with("Open MPI v5.0.") && process_info != nullptr &&
      is_connected != nullptr && connect != nullptr && is_connected() != 0) {
    connect(process_info + offset_of_myprocid, nullptr, 0);
  }
}

void start() {
  connect_open_mpi_5_to_pmix();
  int level = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
  starter = getpid();
  on_exit(finalize_at_exit, nullptr);
  thread_local const ExitHook hook;
  if (level == MPI_THREAD_MULTIPLE) return;
  fail(GSHMEM_ERR_UNSUPPORTED, library_name(), " was built without MPI_THREAD_MULTIPLE");
}

}  // namespace

std::string describe_failure(int code, const char* call) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return concat(call, " failed: ", text.substr(0, static_cast<size_t>(length)));
}

void check(int code, const char* call) {
  if (code != MPI_SUCCESS) fail(GSHMEM_ERR_BOOTSTRAP, describe_failure(code, call));
}

std::string library_name() {
  std::string text = describe_library();
  text.resize(text.find_first_of(std::string_view("\0\n,", 3)));
  const size_t label = text.find(" Version:");
  if (label == std::string::npos) return text;
  return concat(text.substr(0, label), ' ', text.substr(text.find_last_of(": \t") + 1));
}

bool has_fragile_finalize() { return describe_library().find("ch4:ucx") != std::string::npos; }

void check_usable() {
  if (says(MPI_Finalized)) fail(GSHMEM_ERR_UNSUPPORTED, "MPI_Finalize has been called");
  int level = MPI_THREAD_MULTIPLE;
  if (says(MPI_Initialized)) check(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level == MPI_THREAD_MULTIPLE) return;
  fail(GSHMEM_ERR_UNSUPPORTED, "gshmem calls MPI from a thread of its own, so the program must ",
       level == MPI_THREAD_SINGLE ? "replace MPI_Init with MPI_Init_thread and " : "",
       "ask MPI_Init_thread for MPI_THREAD_MULTIPLE");
}

Use::Use(std::function<void()> on_finalize) : on_finalize_(std::move(on_finalize)) {
  const std::scoped_lock lock(uses_mutex);
  if (!says(MPI_Initialized)) start();
  if (uses == nullptr) {
    // MPI_Finalize begins by deleting this attribute. It stays until then, so that the callback of
    // a newer attribute may end a job.
    int keyval = MPI_KEYVAL_INVALID;
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, tell_all, &keyval, nullptr),
          "MPI_Comm_create_keyval");
    check(MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr), "MPI_Comm_set_attr");
    MPI_Comm_free_keyval(&keyval);
    uses = new std::set<Use*>;
  }
  uses->insert(this);
  ++open_uses;
}

int Use::tell_all(MPI_Comm /*self*/, int /*keyval*/, void* /*attribute*/, void* /*extra*/) {
  const std::scoped_lock lock(uses_mutex);
  for (const Use* use : *uses) use->on_finalize_();
  return MPI_SUCCESS;
}

void Use::never_finalize() { ++open_uses; }

void Use::note_failed_job() { has_failed_job = true; }

Use::~Use() {
  if (has_fragile_finalize()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  {
    const std::scoped_lock lock(uses_mutex);
    uses->erase(this);
  }
  --open_uses;
  finalize_if_done();
  // By now main() has begun, if it had not at the start.
  [[maybe_unused]] static const int once = on_exit(finalize_at_exit, nullptr);
}

}  // namespace gshmem::impl::mpi
