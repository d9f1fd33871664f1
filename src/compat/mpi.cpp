#include "compat/mpi.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace gshmem::compat {
namespace {

constexpr int thread_multiple = 3;  // in both families
constexpr int thread_multiple_of_abi = 4096;
constexpr uintptr_t world_of_abi = 0x101;
constexpr uintptr_t self_of_abi = 0x102;
constexpr int world_of_mpich = 0x44000000;
constexpr int self_of_mpich = 0x44000001;

bool has_started_mpi;
void (*finalize_hook)();

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

bool says(const char* question) {
  int answer = 0;
  if (auto* ask = find<int(int*)>(question)) ask(&answer);
  return answer != 0;
}

// There, MPI would take each PE for a job of its own.
bool is_under_gshmem_run() { return std::getenv("GSHMEM_RUN_RANK") != nullptr; }

// The standard fixes the name of a library that has its ABI.
bool has_standard_abi() {
  Dl_info library{};
  return dladdr(dlsym(RTLD_DEFAULT, "PMPI_Initialized"), &library) != 0 &&
         std::strstr(library.dli_fname, "libmpi_abi") != nullptr;
}

void* world_of_open_mpi() { return dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"); }

template <class Comm>
Place place_in(Comm comm) {
  Place place;
  find<int(Comm, int*)>("MPI_Comm_rank")(comm, &place.rank);
  find<int(Comm, int*)>("MPI_Comm_size")(comm, &place.size);
  return place;
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF, the newest first.
template <class Comm>
void set_hook_on(Comm self) {
  using Copy = int(Comm, int, void*, void*, void*, int*);
  using Delete = int(Comm, int, void*, void*);
  Copy* const never_copy = [](Comm, int, void*, void*, void*, int* copied) { return *copied = 0; };
  Delete* const call_hook = [](Comm, int, void*, void*) {
    finalize_hook();
    return 0;
  };
  int key = 0;
  find<int(Copy*, Delete*, int*, void*)>("MPI_Comm_create_keyval")(never_copy, call_hook, &key,
                                                                   nullptr);
  find<int(Comm, int, void*)>("MPI_Comm_set_attr")(self, key, nullptr);
  find<int(int*)>("MPI_Comm_free_keyval")(&key);
}

}  // namespace

bool is_mpi_running() { return says("MPI_Initialized") && !says("MPI_Finalized"); }

void start_mpi() {
  auto* start = find<int(int*, char***, int, int*)>("MPI_Init_thread");
  if (start == nullptr || says("MPI_Initialized") || is_under_gshmem_run()) return;
  int level = 0;
  start(nullptr, nullptr, has_standard_abi() ? thread_multiple_of_abi : thread_multiple, &level);
  has_started_mpi = true;
}

void finalize_started_mpi() {
  if (has_started_mpi && is_mpi_running()) find<int()>("MPI_Finalize")();
}

void before_mpi_finalize(void (*hook)()) {
  if (std::exchange(finalize_hook, hook) != nullptr) return;
  if (has_standard_abi()) return set_hook_on(self_of_abi);
  if (void* self = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_self")) return set_hook_on(self);
  if (dlsym(RTLD_DEFAULT, "MPIR_Dup_fn") != nullptr) set_hook_on(self_of_mpich);
}

std::optional<Place> place_in_mpi() {
  if (!is_mpi_running() || is_under_gshmem_run()) return std::nullopt;
  if (has_standard_abi()) return place_in(world_of_abi);
  void* world = world_of_open_mpi();
  return world != nullptr ? place_in(world) : place_in(world_of_mpich);
}

std::optional<int> fortran_handle_of(const void* comm) {
  if (!is_mpi_running()) return std::nullopt;
  if (has_standard_abi())
    return find<int(void*)>("MPI_Comm_toint")(*static_cast<void* const*>(comm));
  if (world_of_open_mpi() == nullptr) return *static_cast<const int*>(comm);
  return find<int(void*)>("MPI_Comm_c2f")(*static_cast<void* const*>(comm));
}

}  // namespace gshmem::compat
