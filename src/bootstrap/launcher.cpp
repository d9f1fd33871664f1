// Finding out which launcher started this process.
#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "bootstrap/hub.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"
#include "support/bytes.hpp"
#include "support/log.hpp"

namespace gshmem::impl {
namespace {

struct Launcher {
  std::string_view protocol;  // a value of GSHMEM_BOOTSTRAP, or empty if gshmem lacks its protocol
  const char* name;
  const char* rank_variable;  // set in every process that it starts
  const char* size_variable;  // or ""
  const char* job_variable;   // tells one launch from another, or ""
  const char* remedy;
};

constexpr const char* use_pmix = "use a launcher with PMIx or PMI-1";

// Launchers start each other, and variables are inherited, so the likeliest to be innermost are
// first. The PMIx of an Open MPI launcher comes before PMI_FD, and that of any other after it.
constexpr std::array launchers{
    Launcher{"run", "gshmem-run", run_rank_variable, run_size_variable, run_job_variable, ""},
    Launcher{"pmix", "Open MPI's launcher", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
             "PMIX_NAMESPACE", ""},
    Launcher{"pmi", "a PMI-1 launcher", "PMI_FD", "PMI_SIZE", "PMI_RANK", ""},
    Launcher{"pmix", "a PMIx launcher", "PMIX_RANK", "", "PMIX_NAMESPACE", ""},
    Launcher{"", "a launcher that offers PMI_PORT", "PMI_PORT", "", "PMI_ID", "omit -pmi-port"},
    Launcher{"", "PALS", "PALS_RANKID", "", "PALS_APID", "use mpiexec --pmi=pmix"},
    Launcher{"", "aprun", "ALPS_APP_PE", "", "ALPS_APP_ID", use_pmix},
    Launcher{"", "jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "", use_pmix},
    Launcher{"", "mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "", "use mpiexec"},
    Launcher{"", "torchrun", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "RANK", "pass a unique id"},
    Launcher{"", "flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", "use -o pmi=simple"},
    // A batch script has SLURM_PROCID=0 and SLURM_NTASKS too, but belongs to no step.
    Launcher{"", "srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID",
             "use srun --mpi=pmix"},
    Launcher{"", "a PMI-2 or Cray PMI launcher", "PMI_RANK", "PMI_SIZE", "", use_pmix},
};

std::optional<int> size_of(const Launcher& launcher) {
  return to_int(environment(launcher.size_variable));
}

bool is_present(const Launcher& launcher) {
  const std::string_view rank = environment(launcher.rank_variable);
  if (rank.empty()) return false;
  if (!launcher.protocol.empty() || *launcher.size_variable == '\0') return true;
  const std::optional<int> size = size_of(launcher);
  return size ? *size > 1 : to_int(rank) > 0;
}

// A PE's children inherit its launcher's variables, and must not take themselves for that PE. So a
// PE claims its rank by holding a socket name until it exits. False if an ancestor has claimed it.
bool claim_rank(const std::string& rank) {
  struct Claim {
    int pid;
    Descriptor listener;
  };
  // Never destroyed: exit handlers may start jobs or programs.
  static auto& mutex = *new std::mutex;
  static auto& claims = *new std::map<std::string, Claim>;
  const auto socket_name = [&](int pid) {
    return concat("gshmem-pe-", pid, '-', checksum(std::as_bytes(std::span(rank))));
  };
  const std::scoped_lock lock(mutex);
  if (const auto held = claims.find(rank); held != claims.end()) {
    return held->second.pid == getpid();  // or else a fork has copied it
  }
  for (int pid = getppid(); pid > 0; pid = parent_of(pid)) {
    // Nobody accepts these connections, so after many children the backlog is full.
    errno = 0;
    if (connect_locally(socket_name(pid), Clock::now()) || errno == EAGAIN) return false;
  }
  claims[rank] = {getpid(), listen_locally(socket_name(getpid()))};
  return true;
}

// A PE's children derive the same text.
std::string rank_under(const Launcher& launcher) {
  return concat(launcher.name, ' ', environment(launcher.rank_variable), ' ',
                environment(launcher.job_variable), ' ',
                launcher.protocol == "pmi" ? pmi_socket_id() : 0);
}

Bootstrap open_run(const Settings& settings) {
  Key key{};
  const int rank = to_int(environment(run_rank_variable)).value_or(-1);
  const int size = to_int(environment(run_size_variable)).value_or(0);
  if (!from_hex(environment(run_job_variable), key.tag) ||
      !from_hex(environment(run_secret_variable), key.secret) || rank < 0 || rank >= size) {
    fail(GSHMEM_ERR_BOOTSTRAP, "the variables GSHMEM_RUN_* are not as gshmem-run sets them");
  }
  Descriptor socket = connect_locally(key.socket_name(), after(settings.init_timeout));
  if (!socket) {
    fail(GSHMEM_ERR_BOOTSTRAP, "cannot reach gshmem-run: it has ended, or has another user or ",
         "network namespace", single_pe_advice);
  }
  return join_hub("run", "gshmem-run", std::move(socket),
                  Hello::mine(key, rank, size, settings.init_timeout));
}

// The application's MPI may know a launcher's protocol that gshmem lacks.
Bootstrap open_mpi_world(const Launcher& launcher, const Settings& settings) {
  auto world = load_mpi_plugin(settings)->bootstrap(std::nullopt, settings.init_timeout);
  if (world.size() == 1 && size_of(launcher) > 1) {
    fail(GSHMEM_ERR_BOOTSTRAP, launcher.name, " started ", *size_of(launcher),
         " processes, but MPI_COMM_WORLD has one; use the launcher of the program's own MPI");
  }
  return world;
}

Bootstrap open_directly(const Launcher& launcher, const Settings& settings) {
  if (launcher.protocol == "run") return open_run(settings);
  if (launcher.protocol == "pmix") {
    if (environment("PMIX_RANK").empty()) fail(GSHMEM_ERR_UNSUPPORTED, "it offers no PMIx");
    return load_pmix_plugin(settings)->bootstrap(settings.init_timeout);
  }
  if (launcher.protocol == "pmi") {
    if (mpi_state() == MpiState::absent) return open_pmi(settings);
    require_running_mpi(GSHMEM_ERR_BOOTSTRAP, "PMI_FD belongs to the program's MPI");
    fail(GSHMEM_ERR_UNSUPPORTED, "PMI_FD belongs to the program's MPI");
  }
  fail(GSHMEM_ERR_UNSUPPORTED, launcher.remedy, ", or call MPI_Init first");
}

Bootstrap open_through(const Launcher& launcher, const Settings& settings) {
  if (size_of(launcher) == 1 && launcher.protocol != "run") return open_single_pe();
  std::optional<Bootstrap> bootstrap;
  Outcome failure = attempt([&] { bootstrap = open_directly(launcher, settings); });
  const auto is_unsupported = [&] {
    return failure && failure->status() == GSHMEM_ERR_UNSUPPORTED;
  };
  if (is_unsupported() && mpi_state() == MpiState::running) {
    failure = attempt([&] { bootstrap = open_mpi_world(launcher, settings); });
  }
  if (is_unsupported()) {
    fail(GSHMEM_ERR_BOOTSTRAP, "this process was started by ", launcher.name, " (",
         launcher.rank_variable, " is set), to which gshmem cannot speak: ", failure->what(),
         single_pe_advice);
  }
  if (failure) throw Error(*failure);
  return std::move(*bootstrap);
}

// The launchers that started this very process as a PE, and not just an ancestor of it.
std::vector<const Launcher*> own_launchers() {
  std::vector<const Launcher*> own;
  for (const Launcher& launcher : launchers) {
    if (is_present(launcher) && claim_rank(rank_under(launcher))) own.push_back(&launcher);
  }
  return own;
}

}  // namespace

bool is_one_of_several() {
  return std::ranges::any_of(
      launchers, [](const Launcher& each) { return is_present(each) && size_of(each) != 1; });
}

void claim_launchers_rank() { own_launchers(); }

// gshmem-run cannot start MPI, which then takes each process for a world of its own.
void warn_of_mpi_under_run(const Settings& settings) {
  const int size = to_int(environment(run_size_variable)).value_or(0);
  if (size < 2 || settings.bootstrap == "none" || mpi_state() != MpiState::running) return;
  Log(settings.log)(LogLevel::warn, "gshmem-run started ", size,
                    " processes, but this job has one PE; use the launcher of the program's MPI");
}

Bootstrap open_launcher(const Settings& settings) {
  if (settings.bootstrap == "none") return open_single_pe();
  const auto is_wanted = [&](const Launcher& launcher) {
    return settings.bootstrap == "auto" || settings.bootstrap == launcher.protocol;
  };
  for (const Launcher* launcher : own_launchers()) {
    if (is_wanted(*launcher)) return open_through(*launcher, settings);
  }
  if (settings.bootstrap != "auto" && std::ranges::none_of(launchers, [&](const Launcher& each) {
        return is_wanted(each) && is_present(each);
      })) {
    fail(GSHMEM_ERR_BOOTSTRAP, "GSHMEM_BOOTSTRAP is ", settings.bootstrap,
         ", but no such launcher started this process");
  }
  return open_single_pe();
}

}  // namespace gshmem::impl
