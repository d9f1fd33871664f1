#include "bootstrap/launcher_table.hpp"

#include "bootstrap/launchers_libraries.hpp"
#include "bootstrap/process.hpp"
#include "bootstrap/providers.hpp"

namespace gshmem::impl {
namespace {

// The PMIx of an Open MPI launcher comes before PMI_FD, and that of any other after it.
// clang-format off
constexpr std::array launchers{
    Launcher{"run", "gshmem-run", run_rank_variable, run_rank_variable, run_size_variable,
             {run_job_variable}},
    Launcher{"", "torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE",
             {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"},
             true, "LOCAL_WORLD_SIZE", "", "MASTER_ADDR", "pass a unique id", false},
    Launcher{"pmix", "Open MPI's launcher", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK",
             "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE"}},
    Launcher{"pmi", "a PMI-1 launcher", "PMI_FD", "PMI_RANK", "PMI_SIZE", {}},
    Launcher{"pmix", "a PMIx launcher", "PMIX_RANK", "PMIX_RANK", "", {"PMIX_NAMESPACE"}},
    Launcher{"", "a launcher that offers PMI_PORT", "PMI_PORT", "PMI_ID", "", {"PMI_PORT"},
             false, "", "", "", "omit -pmi-port"},
    // Flux and Slurm can set the variables of PALS too, and their own say more.
    Launcher{"", "flux", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE",
             {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"},
             true, "", "FLUX_JOB_NNODES", "", "use -o pmi=simple"},
    Launcher{"", "PALS", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", {"PALS_APID"},
             true, "PALS_LOCAL_SIZE", "", "",
             "load the module cray-pmi, or use mpiexec --pmi=pmix"},
    Launcher{"", "aprun", "ALPS_APP_PE", "ALPS_APP_PE", "", {"ALPS_APP_ID"}},
    Launcher{"", "jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", {}},
    Launcher{"", "mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK",
             "MV2_COMM_WORLD_SIZE", {}, false, "", "", "", "use mpiexec"},
    // A batch script has SLURM_PROCID=0 and SLURM_NTASKS too, but belongs to no step.
    Launcher{"", "srun", "SLURM_PROCID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
             {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_CLUSTER_NAME"},
             true, "", "SLURM_STEP_NUM_NODES", "SLURM_STEP_NODELIST", "use srun --mpi=pmix"},
    Launcher{"", "a PMI-2 or Cray PMI launcher", "PMI_RANK", "PMI_RANK", "PMI_SIZE", {}},
};
// clang-format on

std::optional<int> number_in(const char* variable) { return to_int(environment(variable)); }

bool is_pals_of_slurm() {
  return environment("PALS_APID") ==
         concat(environment("SLURM_JOB_ID"), '.', environment("SLURM_STEP_ID"));
}

// "n03-ib" from "n[03-05,9]-ib,gpu7".
std::string first_of(std::string_view hosts) {
  std::string host;
  for (size_t i = 0; i < hosts.size() && hosts[i] != ','; ++i) {
    if (hosts[i] != '[') {
      host += hosts[i];
      continue;
    }
    host += hosts.substr(i + 1, hosts.find_first_of("-,]", i) - i - 1);
    i = std::min(hosts.find(']', i), hosts.size());
  }
  return host;
}

}  // namespace

std::span<const Launcher> known_launchers() { return launchers; }

// One without a protocol that has started a single process leaves it to the launchers around it.
bool Launcher::is_present() const {
  if (environment(marker).empty()) return false;
  if (!protocol.empty() || *size == '\0') return true;
  // It counts before an MPI's launcher only if it runs within that.
  if (name == std::string_view("torchrun") && mpi_launcher_has_inherited(marker)) return false;
  const bool is_pals = name == std::string_view("PALS");
  if (is_pals && is_pals_of_slurm()) return false;
  const std::optional<int> known = job_size();
  return known ? *known > 1 : is_pals || number_in(rank) > 0;
}

std::optional<int> Launcher::job_size() const { return number_in(size); }

std::string Launcher::job_name() const {
  std::string text = name;
  for (const char* variable : job) {
    if (variable != nullptr) text += concat(' ', environment(variable));
  }
  return text;
}

bool Launcher::has_pmi2() const {
  // Slurm's variables of PALS are not meant for a launcher that runs within its step.
  if (is_pals_of_slurm() && name != std::string_view("srun")) return false;
  return protocol.empty() && starts_mpi && number_in(rank) &&
         number_in(rank) == number_in("PALS_RANKID");
}

std::optional<Launch> Launcher::launch() const {
  const int me = number_in(rank).value_or(-1);
  const int count = job_size().value_or(0);
  if (!has_rendezvous || environment(job[0]).empty() || me < 0 || me >= count) return std::nullopt;
  return Launch{me, count, job_name(), number_in(local_size) == count || number_in(host_count) == 1,
                first_of(environment(hosts))};
}

}  // namespace gshmem::impl
