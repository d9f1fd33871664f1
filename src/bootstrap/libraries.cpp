#include "bootstrap/libraries.hpp"

#include <dlfcn.h>

#include <string>

#include "bootstrap/process.hpp"
#include "support/plugin.hpp"

namespace gshmem::impl {
namespace {

// Looks beyond the global scope too: Python's modules keep their libraries to themselves.
void* mpi_symbol(const char* name) {
  if (void* symbol = dlsym(RTLD_DEFAULT, name)) return symbol;
  for (const char* prefix : {"libmpi.", "libmpich.", "libmpi_"}) {
    const std::string path = find_loaded_library(prefix);
    void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* symbol = dlsym(library, name);
    dlclose(library);
    if (symbol != nullptr) return symbol;
  }
  return nullptr;
}

// The calls that take no handle are the same in every MPI, and may be made at any time.
bool mpi_says(const char* question) {
  int answer = 0;
  if (void* call = mpi_symbol(question)) reinterpret_cast<int (*)(int*)>(call)(&answer);
  return answer != 0;
}

std::string mpi_version() {
  constexpr size_t longest_of_any_mpi = 16384;
  std::string text(longest_of_any_mpi, '\0');
  int length = 0;
  if (void* call = mpi_symbol("PMPI_Get_library_version")) {
    reinterpret_cast<int (*)(char*, int*)>(call)(text.data(), &length);
  }
  return text.substr(0, text.find_first_of(std::string_view("\0\n", 2)));
}

const char* mpi_family(const std::string& library) {
  const std::string version = mpi_version();
  // The MPI standard's own ABI is neither family's, whoever implements it.
  if (library.find("libmpi_abi") == std::string::npos) {
    if (mpi_symbol("ompi_mpi_comm_world") != nullptr) return "openmpi";
    for (const char* relative : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
      if (version.find(relative) != std::string::npos) return "mpich";
    }
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "no plugin suits ", library, " (", version,
       "); use gshmem_init_mpi of gshmem_mpi.h, which works with any MPI");
}

// The launcher shows the family. Slurm's PMIx suits both.
void load_launchers_mpi(std::string_view bootstrap, const Settings& settings) {
  const bool is_open_mpi = !environment("OMPI_COMM_WORLD_RANK").empty();
  std::vector<const char*> names;
  if (bootstrap == "pmix" && !find_plugin("openmpi", settings).empty()) names = {"libmpi.so.40"};
  if (!is_open_mpi && !find_plugin("mpich", settings).empty()) {
    names.insert(names.end(), {"libmpich.so.12", "libmpi.so.12"});
  }
  if (names.empty()) {
    fail(GSHMEM_ERR_UNSUPPORTED, "the plugin for the launcher's MPI, gshmem-",
         is_open_mpi ? "openmpi" : "mpich", ".so, is not installed");
  }
  std::string reasons;
  for (const char* name : names) {
    const Outcome failure = attempt([&] { share_library(name); });
    if (!failure) return;
    reasons += concat(reasons.empty() ? "" : "; ", failure->what());
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "cannot load the launcher's MPI (see LD_LIBRARY_PATH): ", reasons);
}

// MPICH's launcher, which sets the last of these, may itself run in a step of Slurm's.
bool is_pmi_of_slurm() {
  return !environment("SLURM_STEP_ID").empty() && !environment("PMI_JOBID").empty() &&
         environment("MPI_LOCALNRANKS").empty();
}

}  // namespace

MpiState mpi_state() {
  if (mpi_symbol("PMPI_Initialized") == nullptr) return MpiState::absent;
  if (mpi_says("PMPI_Finalized")) return MpiState::finalized;
  return mpi_says("PMPI_Initialized") ? MpiState::running : MpiState::not_initialized;
}

void require_running_mpi(gshmem_status_t status, const char* need) {
  switch (mpi_state()) {
    case MpiState::absent: fail(status, need, ", but this process has no shared MPI library");
    case MpiState::not_initialized: fail(status, need, ", so call MPI_Init first");
    case MpiState::finalized: fail(status, need, ", but MPI_Finalize has been called");
    case MpiState::running: break;
  }
}

std::unique_ptr<MpiPlugin> load_mpi_plugin(const Settings& settings) {
  Dl_info library{};
  if (dladdr(mpi_symbol("PMPI_Initialized"), &library) == 0) {
    fail(GSHMEM_ERR_UNSUPPORTED, "this process has no shared MPI library");
  }
  if (dlsym(RTLD_DEFAULT, "PMPI_Initialized") == nullptr) share_library(library.dli_fname);
  return load_plugin<MpiPlugin>(mpi_family(library.dli_fname), settings);
}

std::unique_ptr<MpiPlugin> load_mpi_for_network(const Settings& settings,
                                                std::string_view bootstrap) {
  if (bootstrap == "run") {
    fail(GSHMEM_ERR_UNSUPPORTED,
         "MPI cannot run under gshmem-run; start the program with mpirun or mpiexec instead");
  }
  const MpiState state = mpi_state();
  // MPI_Init waits for every process of the launch, so the job must be the whole launch.
  if (state < MpiState::running && bootstrap != "pmix" && bootstrap != "pmi") {
    fail(GSHMEM_ERR_UNSUPPORTED, "MPI is not running; start the program with mpirun or mpiexec, ",
         "and call MPI_Init_thread with MPI_THREAD_MULTIPLE before gshmem_init()");
  }
  // Slurm answers only one PMI init on a connection, and gshmem has sent that.
  if (state < MpiState::running && bootstrap == "pmi" && is_pmi_of_slurm()) {
    fail(GSHMEM_ERR_UNSUPPORTED, "gshmem cannot start MPI under srun --mpi=pmi2; use --mpi=pmix, ",
         "or call MPI_Init_thread with MPI_THREAD_MULTIPLE before gshmem_init()");
  }
  if (state == MpiState::absent) load_launchers_mpi(bootstrap, settings);
  return load_mpi_plugin(settings);
}

std::unique_ptr<PmixPlugin> load_pmix_plugin(const Settings& settings) {
  if (!find_plugin("pmix", settings).empty()) {
    const std::string loaded = find_loaded_library("libpmix.");
    share_library(loaded.empty() ? "libpmix.so.2" : loaded);
  }
  return load_plugin<PmixPlugin>("pmix", settings);
}

}  // namespace gshmem::impl
