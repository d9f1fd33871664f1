#include "support/settings_table.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <vector>

#include "support/settings_syntax.hpp"
#include "support/text.hpp"

namespace gshmem::impl {
namespace {

using Text = std::string_view;

constexpr std::array<Text, 5> log_levels{"off", "error", "warn", "info", "debug"};
constexpr std::array<Text, 4> profilers{"auto", "none", "nvtx", "roctx"};
constexpr std::array<Text, 2> gpu_heaps{"auto", "fixed"};
constexpr std::array<Text, 5> bootstraps{"auto", "run", "pmix", "pmi", "none"};
constexpr std::array<Text, 2> atomic_places{"cpu", "nic"};
constexpr std::array<Text, 3> doorbells{"auto", "gpu", "host"};
constexpr std::array<Text, 8> switches{"0", "1", "no", "yes", "off", "on", "false", "true"};

// A form in which "Local_Rank" equals "local-rank".
std::string fold(Text word) {
  std::string folded = lower_case(word);
  std::replace(folded.begin(), folded.end(), '_', '-');
  return folded;
}

std::string folded_stem(Text name) {
  const std::string folded = fold(name);
  return folded.starts_with(fold(setting_prefix)) ? folded.substr(setting_prefix.size()) : folded;
}

template <class Field, class Value>
bool store(Field& field, const std::optional<Value>& value) {
  if (value) field = *value;
  return value.has_value();
}

std::optional<size_t> parse_choice(Text value, std::span<const Text> choices) {
  const auto found = std::find(choices.begin(), choices.end(), fold(value));
  if (found == choices.end()) return std::nullopt;
  return found - choices.begin();
}

// For choices that mean false and true in turn.
std::optional<bool> parse_either(Text value, std::span<const Text> choices) {
  const auto choice = parse_choice(value, choices);
  return choice ? std::optional(*choice % 2 == 1) : std::nullopt;
}

std::optional<int> parse_gpu(Text value) {
  if (fold(value) == "current") return Settings::gpu_current;
  if (fold(value) == "local-rank") return Settings::gpu_by_local_rank;
  return parse_count(value);
}

std::optional<std::string> parse_plugin_name(Text value) {
  std::string name = lower_case(value);
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    return std::nullopt;
  }
  return name;
}

// No shell expands the "~" in a settings file.
std::optional<std::string> parse_path(Text value) {
  const char* home = secure_getenv("HOME");
  if (home != nullptr && value.starts_with("~/")) return concat(home, value.substr(1));
  return std::string(value);
}

std::optional<int> parse_up_to(Text value, int most) {
  const auto count = parse_count(value);
  return count <= most ? count : std::nullopt;
}

std::string show_duration(std::chrono::milliseconds time) {
  return time.count() % 1000 == 0 ? concat(time.count() / 1000, 's') : concat(time.count(), "ms");
}

std::optional<std::vector<Settings::VerbsPort>> parse_verbs_ports(Text value) {
  std::vector<Settings::VerbsPort> ports;
  if (fold(value) == "auto") return ports;
  for (size_t start = 0; start <= value.size();) {
    const Text item = value.substr(start, value.find(',', start) - start);
    start += item.size() + 1;
    const size_t colon = item.find(':');
    const Text device = trim(item.substr(0, colon));
    const int port =
        colon == Text::npos ? 0 : parse_up_to(trim(item.substr(colon + 1)), 255).value_or(0);
    if (device.empty() || device.find(' ') != Text::npos || (colon != Text::npos && port == 0)) {
      return std::nullopt;
    }
    ports.push_back({std::string(device), port});
  }
  return ports;
}

std::string show_verbs_ports(const Settings& from) {
  std::string text;
  for (const auto& [device, port] : from.verbs_devices) {
    text += concat(text.empty() ? "" : ",", device, port != 0 ? concat(':', port) : "");
  }
  return text.empty() ? "auto" : text;
}

constexpr std::array table{
    Setting{
        "GSHMEM_HEAP_SIZE", "a size such as 2G, 512 MiB, 1.5g or 0x1000",
        "The most that each heap of a PE may hold. With 0 the heaps grow without a cap. A GPU "
        "heap that cannot grow is one allocation of this size, made at first use; with 0 it has "
        "1 GiB, or 512 MiB more than the first request if that is larger. It must agree between "
        "PEs.",
        [](Text value, Settings& to) { return store(to.heap_size, parse_size(value)); },
        [](const Settings& from) { return concat(from.heap_size); }},
    Setting{"GSHMEM_GPU_MEMORY", "auto or fixed",
            "With auto the GPU heap grows as needed where the driver has virtual memory management "
            "for it, as CUDA has. With fixed on any PE it is one plain allocation, for libraries "
            "that cannot take other GPU memory, such as some GPU-aware MPIs.",
            [](Text value, Settings& to) {
              const auto choice = parse_choice(value, gpu_heaps);
              if (choice) to.gpu_heap_grows = *choice == 0;
              return choice.has_value();
            },
            [](const Settings& from) { return concat(gpu_heaps[from.gpu_heap_grows ? 0 : 1]); }},
    Setting{"GSHMEM_LOG", "off, error, warn, info or debug",
            "How much the library writes to standard error. At info and debug, every call that "
            "fails is logged too.",
            [](Text value, Settings& to) {
              const auto level =
                  parse_choice(fold(value) == "warning" ? "warn" : value, log_levels);
              if (level) to.log = static_cast<LogLevel>(*level);
              return level.has_value();
            },
            [](const Settings& from) { return concat(log_levels[static_cast<size_t>(from.log)]); }},
    Setting{"GSHMEM_STATS", "0 or 1",
            "With 1, gshmem_finalize() writes the PE's calls, bytes and time to standard error, by "
            "function and route.",
            [](Text value, Settings& to) { return store(to.stats, parse_either(value, switches)); },
            [](const Settings& from) { return concat(from.stats ? 1 : 0); }},
    Setting{
        "GSHMEM_PROFILER", "auto, none, nvtx or roctx",
        "The profiler interface to which the host's calls are shown as ranges. With auto it is "
        "that of the NVIDIA or AMD profiler under which the process runs, if any.",
        [](Text value, Settings& to) {
          const auto choice = parse_choice(value, profilers);
          if (choice) to.profiler = static_cast<Settings::Profiler>(*choice);
          return choice.has_value();
        },
        [](const Settings& from) { return concat(profilers[static_cast<size_t>(from.profiler)]); }},
    Setting{
        "GSHMEM_GPU", "current, local-rank or a device number",
        "The GPU of a PE that does not call gshmem_gpu_select(). With current it is the current "
        "device of the thread that first needs one. With local-rank it is the PE's number on "
        "its node, modulo the number of GPUs.",
        [](Text value, Settings& to) { return store(to.gpu, parse_gpu(value)); },
        [](const Settings& from) -> std::string {
          if (from.gpu == Settings::gpu_current) return "current";
          return from.gpu == Settings::gpu_by_local_rank ? "local-rank" : concat(from.gpu);
        }},
    Setting{"GSHMEM_GPU_DRIVER", "auto, none, hip, cuda or the name of another plugin",
            "The GPU runtime to use. With none the library behaves as on a machine without a GPU.",
            [](Text value, Settings& to) { return store(to.gpu_driver, parse_plugin_name(value)); },
            [](const Settings& from) { return from.gpu_driver; }},
    Setting{"GSHMEM_BOOTSTRAP", "auto, run, pmix, pmi or none",
            "How the PEs find each other when the options of gshmem_init() do not say: through "
            "gshmem-run, PMIx or PMI-1. With auto the environment tells which launcher started "
            "the process. With none each process is a job of one PE.",
            [](Text value, Settings& to) {
              const auto choice = parse_choice(value, bootstraps);
              if (choice) to.bootstrap = bootstraps[*choice];
              return choice.has_value();
            },
            [](const Settings& from) { return from.bootstrap; }},
    Setting{"GSHMEM_INIT_TIMEOUT", "a time above zero such as 90, 90s, 500 ms, 5 min or 1h",
            "How long gshmem_init() waits for the other PEs. A bare number counts seconds.",
            [](Text value, Settings& to) {
              const auto time = parse_duration(value);
              return time && time->count() > 0 && store(to.init_timeout, time);
            },
            [](const Settings& from) { return show_duration(from.init_timeout); }},
    Setting{"GSHMEM_REPORT_AFTER", "a time such as 90, 90s or 5 min, or 0",
            "How long a wait of the host, a kernel or a stream may last before a warning says what "
            "it lacks and from whom. The wait goes on. With 0 there is no warning.",
            [](Text value, Settings& to) { return store(to.report_after, parse_duration(value)); },
            [](const Settings& from) { return show_duration(from.report_after); }},
    Setting{"GSHMEM_TIMEOUT", "a time such as 90, 90s or 5 min, or 0",
            "How long such a wait may last before the job fails on every PE, with "
            "GSHMEM_ERR_TIMEOUT and the same account. With 0 there is no limit.",
            [](Text value, Settings& to) { return store(to.timeout, parse_duration(value)); },
            [](const Settings& from) { return show_duration(from.timeout); }},
    Setting{"GSHMEM_COLLECTIVE_RADIX", "a whole number from 2 to 32",
            "The most PEs that exchange data directly in one step of a collective. A larger team "
            "takes more steps. It must agree between PEs.",
            [](Text value, Settings& to) {
              const auto radix = parse_count(value);
              return radix >= 2 && radix <= 32 && store(to.collective_radix, radix);
            },
            [](const Settings& from) { return concat(from.collective_radix); }},
    Setting{"GSHMEM_NETWORK", "auto, mpi, verbs, gda or the name of another plugin",
            "The network between PEs that share no memory. With auto it is verbs if every PE has a "
            "device for it, and otherwise mpi. With gda, kernels also drive an mlx5 NIC "
            "themselves; that has not yet run on a real one. It must agree between PEs.",
            [](Text value, Settings& to) { return store(to.network, parse_plugin_name(value)); },
            [](const Settings& from) { return from.network; }},
    Setting{
        "GSHMEM_NETWORK_TIMEOUT", "a time such as 90, 90s or 5 min, or 0",
        "How long a peer may leave the network's requests unanswered before it counts as lost. "
        "A thread of the library answers while a PE computes, so only a broken link, a full GPU or "
        "a stopped process is silent. With 0 there is no limit. A death is noticed without it.",
        [](Text value, Settings& to) { return store(to.network_timeout, parse_duration(value)); },
        [](const Settings& from) { return show_duration(from.network_timeout); }},
    Setting{"GSHMEM_DISABLE_IPC", "0 or 1",
            "With 1 no PE maps another's memory, and all traffic between PEs goes through the "
            "network. It must agree between PEs.",
            [](Text value, Settings& to) {
              return store(to.disable_ipc, parse_either(value, switches));
            },
            [](const Settings& from) { return concat(from.disable_ipc ? 1 : 0); }},
    Setting{"GSHMEM_HOST_ID", "any name",
            "Divides a machine into several nodes: PEs share memory only if they give the same "
            "name. PEs on different machines never do.",
            [](Text value, Settings& to) { return store(to.host_id, std::optional(value)); },
            [](const Settings& from) { return from.host_id; }},
    Setting{"GSHMEM_ATOMICS", "cpu or nic",
            "Where atomic operations and signal updates run in a job that has a network. With cpu "
            "the target's processor runs those that come over the network. With nic all go through "
            "the NIC, those within a node too, since a NIC's are not atomic with a processor's. It "
            "must agree between PEs.",
            [](Text value, Settings& to) {
              return store(to.nic_atomics, parse_either(value, atomic_places));
            },
            [](const Settings& from) { return concat(atomic_places[from.nic_atomics ? 1 : 0]); }},
    Setting{
        "GSHMEM_VERBS_DEVICE", "auto, or devices and ports such as mlx5_0 or mlx5_0:1,mlx5_1:1",
        "The ports that verbs may use. Each PE takes the active one that is nearest to its GPU, "
        "or to its processors. With auto, the fastest InfiniBand ports count, or else the "
        "fastest RoCE ports.",
        [](Text value, Settings& to) { return store(to.verbs_devices, parse_verbs_ports(value)); },
        show_verbs_ports},
    Setting{
        "GSHMEM_VERBS_GID_INDEX", "auto or a whole number up to 255",
        "The address of that port, as ibv_devinfo -v lists them. With auto the PEs try which of "
        "their addresses reach each other, starting with RoCE v2 on IPv4.",
        [](Text value, Settings& to) {
          return store(to.verbs_gid_index, fold(value) == "auto" ? -1 : parse_up_to(value, 255));
        },
        [](const Settings& from) {
          return from.verbs_gid_index < 0 ? "auto" : concat(from.verbs_gid_index);
        }},
    Setting{"GSHMEM_VERBS_SERVICE_LEVEL", "a whole number up to 15",
            "The service level of all traffic through verbs. On RoCE it is the Ethernet priority.",
            [](Text value, Settings& to) {
              return store(to.verbs_service_level, parse_up_to(value, 15));
            },
            [](const Settings& from) { return concat(from.verbs_service_level); }},
    Setting{"GSHMEM_VERBS_TRAFFIC_CLASS", "a whole number up to 255",
            "The traffic class of all traffic through verbs. On RoCE v2 it is four times the DSCP "
            "value, plus the ECN bits.",
            [](Text value, Settings& to) {
              return store(to.verbs_traffic_class, parse_up_to(value, 255));
            },
            [](const Settings& from) { return concat(from.verbs_traffic_class); }},
    Setting{"GSHMEM_VERBS_TIMEOUT", "a time of at least 100 ms, such as 30s or 5 min",
            "How long a peer's NIC may leave a packet unanswered before verbs counts the peer as "
            "lost. A first contact may take twice as long.",
            [](Text value, Settings& to) {
              const auto time = parse_duration(value);
              return time >= std::chrono::milliseconds(100) && store(to.verbs_timeout, time);
            },
            [](const Settings& from) { return show_duration(from.verbs_timeout); }},
    Setting{"GSHMEM_GDA_DEPTH", "a power of two from 64 to 16384",
            "With gda, how many operations a PE's kernels can have in flight to each peer.",
            [](Text value, Settings& to) {
              const int depth = parse_up_to(value, 16384).value_or(0);
              return depth >= 64 && (depth & (depth - 1)) == 0 &&
                     store(to.gda_depth, std::optional(depth));
            },
            [](const Settings& from) { return concat(from.gda_depth); }},
    Setting{"GSHMEM_GDA_DOORBELL", "auto, gpu or host",
            "With gda, who tells the NIC of new work: the kernel, or a thread of the host on its "
            "behalf. With auto it is the kernel if the GPU's driver maps the NIC's doorbell.",
            [](Text value, Settings& to) {
              const auto choice = parse_choice(value, doorbells);
              return choice && store(to.gda_doorbell, std::optional(Settings::Doorbell(*choice)));
            },
            [](const Settings& from) {
              return concat(doorbells[static_cast<size_t>(from.gda_doorbell)]);
            }},
    Setting{"GSHMEM_IPC_CACHE", "a whole number",
            "How many allocations of each member a team keeps mapped for gshmem_ipc_exchange(). "
            "Beyond that, the addresses of the one that was passed longest ago become invalid. "
            "With 0 there is no limit. It must agree between PEs.",
            [](Text value, Settings& to) {
              const auto count = parse_count(value);
              return count >= 0 && store(to.ipc_cache, count);
            },
            [](const Settings& from) { return concat(from.ipc_cache); }},
    Setting{"GSHMEM_PLUGIN_DIR", "the path of a folder",
            "A folder that is searched for plugins before the library's own.",
            [](Text value, Settings& to) { return store(to.plugin_dir, parse_path(value)); },
            [](const Settings& from) { return from.plugin_dir; }},
    Setting{conf_file_setting, "the path of a file",
            "A settings file, which overrides the user's and the system's. It must exist, and no "
            "settings file can name it.",
            [](Text value, Settings& to) { return store(to.conf_file, parse_path(value)); },
            [](const Settings& from) { return from.conf_file; }},
};

size_t edit_distance(Text a, Text b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::span<const Setting> settings_table() { return table; }

const Setting* find_setting(Text name) {
  const std::string stem = folded_stem(name);
  for (const Setting& setting : table) {
    if (folded_stem(setting.name) == stem) return &setting;
  }
  return nullptr;
}

std::string suggest_setting(Text name) {
  const std::string typed = folded_stem(name);
  const Setting* best = nullptr;
  size_t least = SIZE_MAX;
  for (const Setting& setting : table) {
    const std::string stem = folded_stem(setting.name);
    const size_t distance =
        std::min(edit_distance(typed, stem), edit_distance(fold(name), fold(setting.name)));
    // GSHMEM_HEAP and GSHMEM_LOG_LEVEL are many edits away, yet plain to a reader.
    const bool overlaps = typed.size() >= 3 && (stem.find(typed) != std::string::npos ||
                                                typed.find(stem) != std::string::npos);
    if (distance < least && (overlaps || distance <= std::max<size_t>(2, stem.size() / 3))) {
      best = &setting;
      least = distance;
    }
  }
  return best != nullptr ? concat("did you mean ", best->name, '?') : "gshmem-info lists them";
}

}  // namespace gshmem::impl
