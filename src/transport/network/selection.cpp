#include "transport/network/selection.hpp"

#include "bootstrap/libraries.hpp"
#include "gpu/loader.hpp"
#include "support/plugin.hpp"

namespace gshmem::impl::net {
namespace {

std::unique_ptr<Wire> open_wire(const std::string& name, const JobInfo& job,
                                const WireSetup& setup) {
  const bool is_other_plugin = name == "pmix" || name == "openmpi" || name == "mpich" ||
                               name == "cuda" || name.starts_with("hip") ||
                               name == job.settings.gpu_driver;
  if (is_other_plugin) {
    fail(GSHMEM_ERR_SETTING, "GSHMEM_NETWORK cannot be ", name,
         ": it takes auto, mpi, verbs or gda");
  }
  // The verbs plugin sees to gda too.
  return name == "mpi"
             ? load_mpi_for_network(job.settings, job.bootstrap)->wire(setup)
             : load_plugin<WirePlugin>(name == "gda" ? "verbs" : name, job.settings)->open(setup);
}

// The GPU that the PE is going to use, if that is clear by now. The first of several says nothing:
// it is current until the application chooses.
std::string predict_gpu(const JobInfo& job) {
  const Settings& settings = job.settings;
  const bool is_set = settings.gpu != Settings::gpu_current;
  std::string pci;
  if (settings.network == "mpi" || (!is_set && !may_be_in_use(settings))) return pci;
  attempt([&] {
    const auto driver = open_driver(settings);
    const int count = driver->device_count();
    const int device = !is_set             ? driver->current_device()
                       : settings.gpu >= 0 ? settings.gpu
                                           : job.local_rank % count;
    if (is_set || device != 0 || count == 1) pci = driver->describe(device).pci;
  });
  return pci;
}

void check_atomics(const ChosenWire& chosen, const Settings& settings) {
  const Rdma* rdma = chosen.wire->rdma();
  if (!settings.nic_atomics || (rdma != nullptr && rdma->has_atomics())) return;
  fail(GSHMEM_ERR_UNSUPPORTED, "GSHMEM_ATOMICS is nic, but the network ", chosen.name,
       " has no atomics of its own; set it to cpu");
}

}  // namespace

ChosenWire choose_wire(const JobInfo& job, Bootstrap& bootstrap) {
  const auto log = [to = job.log](LogLevel level, const std::string& text) { to(level, text); };
  const std::string gpu = predict_gpu(job);
  const WireSetup setup{job.settings, job.my_pe, job.n_pes(), job.local_rank, gpu, log};
  const std::string& wanted = job.settings.network;
  std::string reasons;
  for (const std::string& name :
       wanted == "auto" ? std::vector<std::string>{"verbs", "mpi"} : std::vector{wanted}) {
    ChosenWire chosen{nullptr, name};
    const Outcome opened = attempt([&] { chosen.wire = open_wire(name, job, setup); });
    if (const Outcome failure = attempt([&] { agree(bootstrap, opened); })) {
      if (failure->status() != GSHMEM_ERR_UNSUPPORTED) throw Error(*failure);
      reasons += concat(reasons.empty() ? "" : ". ", "With ", name, ", ", failure->what());
      continue;
    }
    if (!reasons.empty()) job.log(LogLevel::info, "the network is ", name, ". ", reasons);
    agree(bootstrap, attempt([&] {
            chosen.wire->join(bootstrap);
            check_atomics(chosen, job.settings);
          }));
    chosen.keepalive = std::make_unique<Keepalive>(bootstrap, job.pes, job.log);
    return chosen;
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "the job needs a network, and GSHMEM_NETWORK=", wanted,
       " finds none. ", reasons);
}

}  // namespace gshmem::impl::net
