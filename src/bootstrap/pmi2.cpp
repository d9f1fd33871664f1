// The site's PMI-2 library, which alone knows the protocol of Cray's launchers.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <future>
#include <thread>

#include "bootstrap/key_value_store.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"

namespace gshmem::impl {
namespace {

// The process's one use of the library. It is never destroyed, since a call may still be running.
class Pmi2Library final : public KeyValueStore {
 public:
  // Null unless a library loads and gives the launcher's numbers. Slurm's has the same name as
  // Cray's, but without its own launcher it takes each process for a job of one.
  static Pmi2Library* open(int rank, std::optional<int> size, milliseconds timeout) {
    for (const char* name : {"libpmi2.so.0", "libpmi.so.0"}) {
      void* handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
      if (handle == nullptr || dlsym(handle, "PMI2_Init") == nullptr) continue;
      std::unique_ptr<Pmi2Library> library(new Pmi2Library(name, handle, timeout));
      if (library->rank_ == rank && library->size_ == size.value_or(library->size_)) {
        return library.release();
      }
      library->finalize();
    }
    return nullptr;
  }

  void finalize() {
    // An MPI that was started later has taken the library over.
    if (getpid() != owner_ || is_broken() || mpi_state() > MpiState::not_initialized) return;
    attempt([&] { find<int()>("PMI2_Finalize")(); });
  }

 private:
  Pmi2Library(const char* name, void* handle, milliseconds timeout) : name_(name), handle_(handle) {
    timeout_ = timeout;
    if (find<int()>("PMI2_Initialized")() == 0) owner_ = getpid();
    const auto [result, rank, size] =
        in_time([init = find<int(int*, int*, int*, int*)>("PMI2_Init")] {
          int spawned = 0;
          int application = 0;
          int own_rank = -1;
          int own_size = 0;
          const int status = init(&spawned, &own_size, &own_rank, &application);
          return std::array{status, own_rank, own_size};
        });
    check(result, "PMI2_Init");
    rank_ = rank;
    size_ = size;
  }

  void put(const std::string& key, const std::string& value) override {
    check(find<int(const char*, const char*)>("PMI2_KVS_Put")(key.c_str(), value.c_str()),
          "PMI2_KVS_Put");
  }

  void fence() override { check(in_time(find<int()>("PMI2_KVS_Fence")), "PMI2_KVS_Fence"); }

  std::string get(int pe, const std::string& key) override {
    auto* call = find<int(const char*, int, const char*, char*, int, int*)>("PMI2_KVS_Get");
    std::array<char, longest_value + 1> value{};
    int length = 0;
    check(call(nullptr, pe, key.c_str(), value.data(), longest_value, &length), "PMI2_KVS_Get");
    return value.data();
  }

  template <class Function>
  Function* find(const char* symbol) const {
    void* function = dlsym(handle_, symbol);
    if (function == nullptr) fail(GSHMEM_ERR_BOOTSTRAP, name_, " has no ", symbol, advice);
    return reinterpret_cast<Function*>(function);
  }

  // The library's waits have no limit, so one that lasts too long is left to its thread.
  template <class Call>
  std::invoke_result_t<Call> in_time(Call call) const {
    std::packaged_task<std::invoke_result_t<Call>()> task(call);
    auto result = task.get_future();
    std::thread thread(std::move(task));
    if (result.wait_until(after(timeout_)) != std::future_status::ready) {
      thread.detach();
      fail_late("not every PE reached gshmem_init", timeout_);
    }
    thread.join();
    return result.get();
  }

  void check(int result, const char* call) const {
    if (result != 0) fail(GSHMEM_ERR_BOOTSTRAP, call, " of ", name_, " returned ", result, advice);
  }

  static constexpr const char* advice = "; GSHMEM_BOOTSTRAP=rendezvous does without it";

  const char* name_;
  void* handle_;
  pid_t owner_ = 0;  // the process that is to finalize it
};

Pmi2Library* pmi2_library;

// This runs after the program's exit handlers and destructors, which may start a job.
__attribute__((destructor)) void finalize_pmi2() {
  if (pmi2_library != nullptr) pmi2_library->finalize();
}

}  // namespace

std::optional<Bootstrap> open_pmi2(int rank, std::optional<int> size, const Settings& settings) {
  // One try only: a PMI2_Init that was given up may still be running.
  static const auto* const failure = new Outcome(
      attempt([&] { pmi2_library = Pmi2Library::open(rank, size, settings.init_timeout); }));
  if (*failure) throw Error(**failure);
  if (pmi2_library == nullptr) return std::nullopt;
  return pmi2_library->bootstrap("pmi2", settings.init_timeout);
}

}  // namespace gshmem::impl
