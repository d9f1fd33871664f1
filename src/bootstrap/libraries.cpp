#include "bootstrap/libraries.hpp"

#include <dlfcn.h>

#include <string>

#include "bootstrap/launchers_libraries.hpp"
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

// The first line of an MPI's description of itself, from its PMPI_Get_library_version.
std::string mpi_version(void* call) {
  constexpr size_t longest_of_any_mpi = 16384;
  std::string text(longest_of_any_mpi, '\0');
  int length = 0;
  if (call != nullptr) reinterpret_cast<int (*)(char*, int*)>(call)(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string_view("\0\n", 2)));
}

// The name of its plugin.
const char* mpi_family(const std::string& library, const std::string& version, bool is_open_mpi) {
  // The MPI standard's own ABI is neither family's, whoever implements it.
  if (library.find("libmpi_abi") != std::string::npos) return "mpiabi";
  if (is_open_mpi) return "openmpi";
  for (const char* relative : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
    if (version.find(relative) != std::string::npos) return "mpich";
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "no plugin suits ", library, " (", version,
       "); use gshmem_init_mpi of gshmem_mpi.h, which works with any MPI");
}

// Looks at the library in private first, so that an unfit one leaves nothing behind.
void load_mpi_if_fit(const std::string& name, std::string_view bootstrap,
                     const Settings& settings) {
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL),
                                                      dlclose);
  if (!library) fail(GSHMEM_ERR_UNSUPPORTED, dlerror());
  const std::string version = mpi_version(dlsym(library.get(), "PMPI_Get_library_version"));
  if (version.empty()) fail(GSHMEM_ERR_UNSUPPORTED, name, " is no MPI library");
  if (name != settings.mpi_library && !suits_launcher(version, bootstrap)) {
    fail(GSHMEM_ERR_UNSUPPORTED, name, " is ", version.substr(0, version.find(',')),
         ", which is not the launcher's");
  }
  const char* family =
      mpi_family(name, version, dlsym(library.get(), "ompi_mpi_comm_world") != nullptr);
  if (find_plugin(family, settings).empty()) {
    fail(GSHMEM_ERR_UNSUPPORTED, "the plugin for ", name, ", gshmem-", family,
         ".so, is not installed");
  }
  share_library(name);
}

void load_launchers_mpi(std::string_view bootstrap, const Settings& settings) {
  const std::vector<std::string> names =
      settings.mpi_library.empty() ? in_launchers_installation(names_of_launchers_mpi(bootstrap))
                                   : std::vector{settings.mpi_library};
  std::string reasons;
  std::string missing;
  for (const std::string& name : names) {
    const Outcome failure = attempt([&] { load_mpi_if_fit(name, bootstrap, settings); });
    if (!failure) return;
    if (std::string_view(failure->what()).starts_with(name + ": cannot open")) {
      missing += concat(missing.empty() ? "found no " : ", ", name);
    } else {
      reasons += concat(failure->what(), "; ");
    }
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "cannot load the launcher's MPI: ", reasons, missing,
       missing.empty() ? "" : "; ", "GSHMEM_MPI_LIBRARY can name it");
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
  const char* family =
      mpi_family(library.dli_fname, mpi_version(mpi_symbol("PMPI_Get_library_version")),
                 mpi_symbol("ompi_mpi_comm_world") != nullptr);
  return load_plugin<MpiPlugin>(family, settings);
}

std::unique_ptr<MpiPlugin> load_mpi_for_network(const Settings& settings,
                                                std::string_view bootstrap) {
  if (bootstrap == "run") {
    fail(GSHMEM_ERR_UNSUPPORTED,
         "MPI cannot run under gshmem-run; start the program with mpirun or mpiexec instead");
  }
  const MpiState state = mpi_state();
  // MPI_Init waits for every process of the launch, so the job must be the whole launch.
  if (state < MpiState::running && bootstrap != "pmix" && bootstrap != "pmi" &&
      bootstrap != "pmi2") {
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
    share_library(loaded.empty() ? in_launchers_installation({"libpmix.so.2"})[0] : loaded);
  }
  return load_plugin<PmixPlugin>("pmix", settings);
}

}  // namespace gshmem::impl
