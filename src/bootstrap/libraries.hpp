// The plugins pmix, openmpi, mpich and mpiabi: what they implement, and how they are bound to
// their libraries. Raise plugin_interface_version with a change to either class.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "bootstrap/bootstrap.hpp"

namespace gshmem::impl {

class Wire;
struct WireSetup;

class PmixPlugin {
 public:
  virtual ~PmixPlugin() = default;
  virtual Bootstrap bootstrap(std::chrono::milliseconds timeout) = 0;
};

// One source, compiled for each MPI family. What it makes does not depend on this object.
class MpiPlugin {
 public:
  // A Fortran handle, or nothing for MPI_COMM_WORLD.
  using Communicator = std::optional<int>;

  virtual ~MpiPlugin() = default;
  virtual Bootstrap bootstrap(Communicator communicator, std::chrono::milliseconds timeout) = 0;
  // As WirePlugin::open().
  virtual std::unique_ptr<Wire> wire(const WireSetup& setup) = 0;
};

enum class MpiState { absent, not_initialized, running, finalized };

// Of the MPI in this process. It needs no plugin.
MpiState mpi_state();

// Fails unless that MPI is running. `need` starts the message: "a communicator was given".
void require_running_mpi(gshmem_status_t status, const char* need);

// The plugin of that MPI's family. No MPI is ever loaded. Fails with GSHMEM_ERR_UNSUPPORTED.
std::unique_ptr<MpiPlugin> load_mpi_plugin(const Settings& settings);

// Likewise, but a process without an MPI gets that of its launcher. `bootstrap` names the provider
// that started the job.
std::unique_ptr<MpiPlugin> load_mpi_for_network(const Settings& settings,
                                                std::string_view bootstrap);

// Uses this process's PMIx, or the launcher's, or the system's. Fails with GSHMEM_ERR_UNSUPPORTED.
std::unique_ptr<PmixPlugin> load_pmix_plugin(const Settings& settings);

}  // namespace gshmem::impl
