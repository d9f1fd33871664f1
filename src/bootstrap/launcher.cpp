// Finding out which launcher started this process.
#include <algorithm>
#include <map>
#include <mutex>

#include "bootstrap/hub.hpp"
#include "bootstrap/launcher_table.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"
#include "support/bytes.hpp"
#include "support/log.hpp"

namespace gshmem::impl {
namespace {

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
  return concat(launcher.job_name(), ' ', environment(launcher.rank), ' ',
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
  Descriptor socket = call_locally(key, after(settings.init_timeout));
  if (!socket) {
    fail(GSHMEM_ERR_BOOTSTRAP, "cannot reach gshmem-run: it has ended, or has another user or ",
         "network namespace", single_pe_advice);
  }
  return join_hub("run", "gshmem-run", std::move(socket),
                  Hello::mine(rank, size, settings.init_timeout));
}

// The application's MPI may know a launcher's protocol that gshmem lacks.
Bootstrap open_mpi_world(const Launcher& launcher, const Settings& settings) {
  auto world = load_mpi_plugin(settings)->bootstrap(std::nullopt, settings.init_timeout);
  if (world.size() == 1 && launcher.job_size() > 1) {
    fail(GSHMEM_ERR_BOOTSTRAP, launcher.name, " started ", *launcher.job_size(),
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
  if (launcher.has_pmi2() && settings.bootstrap != "rendezvous") {
    const int rank = to_int(environment(launcher.rank)).value_or(-1);
    if (auto bootstrap = open_pmi2(rank, launcher.job_size(), settings)) return *bootstrap;
    if (settings.bootstrap == "pmi2") fail(GSHMEM_ERR_UNSUPPORTED, "no libpmi2.so.0 knows it");
  }
  if (const std::optional<Launch> launch = launcher.launch()) {
    try {
      return open_rendezvous(*launch, settings);
    } catch (const Error& error) {
      if (error.status() != GSHMEM_ERR_TIMEOUT) throw;
      fail(error.status(), error.what(), "; the job is ", launcher.name, "'s, since ",
           launcher.marker, " is set", single_pe_advice);
    }
  }
  fail(GSHMEM_ERR_UNSUPPORTED, launcher.remedy,
       launcher.starts_mpi ? ", or call MPI_Init first" : "");
}

Bootstrap open_through(const Launcher& launcher, const Settings& settings) {
  if (launcher.job_size() == 1 && launcher.protocol != "run") return open_single_pe();
  using Way = Bootstrap (*)(const Launcher&, const Settings&);
  std::vector<Way> ways{open_directly};
  if (launcher.starts_mpi && mpi_state() == MpiState::running) {
    // It needs neither a second user of the site's PMI nor a shared folder.
    const bool is_better = launcher.protocol.empty() && settings.bootstrap == "auto";
    ways.insert(is_better ? ways.begin() : ways.end(), open_mpi_world);
  }
  std::string reasons;
  for (const Way way : ways) {
    try {
      return way(launcher, settings);
    } catch (const Error& error) {
      if (error.status() != GSHMEM_ERR_UNSUPPORTED) throw;
      reasons += concat(reasons.empty() ? "" : "; ", error.what());
    }
  }
  fail(GSHMEM_ERR_BOOTSTRAP, "this process was started by ", launcher.name, " (", launcher.marker,
       " is set), to which gshmem cannot speak: ", reasons, single_pe_advice);
}

// The launchers that started this very process as a PE, and not just an ancestor of it.
std::vector<const Launcher*> own_launchers() {
  std::vector<const Launcher*> own;
  for (const Launcher& launcher : known_launchers()) {
    if (launcher.is_present() && claim_rank(rank_under(launcher))) own.push_back(&launcher);
  }
  return own;
}

}  // namespace

bool is_one_of_several() {
  return std::ranges::any_of(known_launchers(), [](const Launcher& each) {
    return each.is_present() && each.job_size() != 1;
  });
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
    if (settings.bootstrap == "pmi2") return launcher.has_pmi2();
    if (settings.bootstrap == "rendezvous") return launcher.has_rendezvous;
    return settings.bootstrap == "auto" || settings.bootstrap == launcher.protocol;
  };
  for (const Launcher* launcher : own_launchers()) {
    if (is_wanted(*launcher)) return open_through(*launcher, settings);
  }
  if (settings.bootstrap != "auto" &&
      std::ranges::none_of(known_launchers(), [&](const Launcher& each) {
        return is_wanted(each) && each.is_present();
      })) {
    fail(GSHMEM_ERR_BOOTSTRAP, "GSHMEM_BOOTSTRAP is ", settings.bootstrap,
         ", but no such launcher started this process");
  }
  return open_single_pe();
}

}  // namespace gshmem::impl
