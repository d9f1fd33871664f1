// The values of the GSHMEM_* settings.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/log.hpp"

namespace gshmem::impl {

struct Settings {
  static constexpr int gpu_by_local_rank = -1;
  static constexpr int gpu_current = -2;

  enum class Profiler { automatic, none, nvtx, roctx };

  enum class Doorbell { either, gpu, host };

  enum class Algorithm {
    automatic,
    recursive_doubling,
    halving_doubling,
    ring,
    tree,
    bruck,
    pairwise
  };
  static constexpr std::array<std::string_view, 7> algorithm_names{
      "auto", "recursive-doubling", "halving-doubling", "ring", "tree", "bruck", "pairwise"};

  struct VerbsPort {
    std::string device;
    int port = 0;  // 0: any
  };

  size_t heap_size = 0;  // 0: no cap
  bool gpu_heap_grows = true;
  LogLevel log = LogLevel::warn;
  bool stats = false;
  Profiler profiler = Profiler::automatic;
  int gpu = gpu_current;  // or a device number
  std::string gpu_driver = "auto";
  std::string bootstrap = "auto";
  std::string rendezvous_dir;  // empty: the home folder
  std::string mpi_library;     // empty: the launcher's
  std::chrono::milliseconds init_timeout = std::chrono::minutes(2);
  std::chrono::milliseconds report_after = std::chrono::minutes(1);  // 0: never
  std::chrono::milliseconds timeout{};                               // 0: none
  int collective_radix = 16;
  Algorithm collective_algorithm = Algorithm::automatic;
  std::string network = "auto";
  std::chrono::milliseconds network_timeout{};  // 0: none
  std::chrono::milliseconds link_timeout = std::chrono::seconds(30);
  bool disable_ipc = false;
  std::string host_id;  // empty: the machine's own
  bool nic_atomics = false;
  std::vector<VerbsPort> verbs_devices;  // empty: any
  int verbs_gid_index = -1;              // negative: one that reaches the other PEs
  int verbs_pkey = 0;                    // 0: the first with full membership
  int verbs_service_level = 0;
  int verbs_traffic_class = 0;
  std::chrono::milliseconds verbs_timeout = std::chrono::seconds(30);
  std::string ofi_provider = "auto";
  std::vector<std::string> ofi_devices;  // empty: any
  std::chrono::milliseconds ofi_timeout = std::chrono::seconds(10);
  int gda_depth = 1024;
  Doorbell gda_doorbell = Doorbell::either;
  int ipc_cache = 0;
  std::string plugin_dir;
  std::string conf_file;

  std::map<std::string_view, std::string> sources;  // by name, where each given value came from
  std::vector<std::string> warnings;                // for the caller to log
};

// Reads `options` (lines in the syntax of a settings file), the environment and the files afresh.
// Fails with GSHMEM_ERR_SETTING.
Settings read_settings(std::string_view options, const char* system_file = "/etc/gshmem.conf");

}  // namespace gshmem::impl
