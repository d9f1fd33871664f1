// gshmem-info: what a program would find on this machine, in this environment.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <gshmem/gshmem.hpp>
#include <iostream>
#include <set>
#include <vector>

#include "bootstrap/deadline.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"
#include "gpu/loader.hpp"
#include "support/error.hpp"
#include "support/observe/observer.hpp"
#include "support/plugin.hpp"
#include "support/settings_table.hpp"
#include "transport/network/wire.hpp"

namespace gshmem::impl::info {
namespace {

constexpr const char* version = "gshmem " GSHMEM_VERSION_TEXT "\n";
constexpr const char* usage = R"(Usage: gshmem-info [--get NAME]
Show gshmem's version, plugins, GPUs and settings.
Under a launcher, also show the routes between the PEs.

  --get NAME  print the bare value of one setting; a size is in bytes
  -h, --help  print this text
  --version   print the version
)";

using Row = std::vector<std::string>;

// The last cell of a row may be long, so it widens no column.
void write_section(std::ostream& out, std::string_view title, const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  out << '\n' << title << '\n';
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      out << "  " << row[i] << std::string(widths[i] - row[i].size(), ' ');
    }
    out << "  " << row.back() << '\n';
  }
  out.flush();  // the next section may load a driver that crashes
}

template <class Load>
std::string verdict_on(Load load) {
  const Outcome failure = attempt(load);
  return failure ? concat("not usable: ", failure->what()) : "loads";
}

std::string verdict_on_driver(const std::string& name, const Settings& settings) {
  if (settings.gpu_driver != "auto" && settings.gpu_driver != name) {
    return concat("not tried: GSHMEM_GPU_DRIVER is ", settings.gpu_driver);
  }
  return verdict_on([&] { open_driver(name, settings); });
}

std::string verdict_on_network(const char* name, const Settings& settings) {
  std::string port;
  const std::string verdict = verdict_on([&] {
    const WireSetup one_pe{settings, 0, 1, 0, "", [](LogLevel, const std::string&) {}};
    port = load_plugin<WirePlugin>(name, settings)->open(one_pe)->description();
  });
  return port.empty() ? verdict : concat(verdict, ", and finds ", port);
}

// The known drivers, and another one if the settings name it.
std::vector<std::string> drivers_to_list(const Settings& settings) {
  std::vector<std::string> names = driver_names();
  const std::string& chosen = settings.gpu_driver;
  if (chosen != "auto" && chosen != "none" && std::ranges::count(names, chosen) == 0) {
    names.push_back(chosen);
  }
  return names;
}

// A plugin that does not load is part of the report, not a failure.
void report_plugins(std::ostream& out, const Settings& settings) {
  const std::vector<std::string> installed = list_plugins(settings);
  std::vector<Row> rows;
  const auto add = [&](const std::string& family, const auto& verdict) {
    const size_t first = rows.size();
    for (const std::string& name : installed) {
      // A family has a plugin for each major version of its runtime, if their ABIs differ.
      if (name.substr(0, name.find_first_of("-0123456789", family.size())) != family) continue;
      rows.push_back({rows.size() == first ? family : "", find_plugin(name, settings)});
    }
    rows.push_back(rows.size() == first ? Row{family, "not installed"} : Row{"", verdict()});
  };
  for (const std::string& name : drivers_to_list(settings)) {
    add(name, [&] { return verdict_on_driver(name, settings); });
  }
  add("pmix", [&] { return verdict_on([&] { load_pmix_plugin(settings); }); });
  add("openmpi", [] { return "not tried: it loads only into a job that uses Open MPI"; });
  add("mpich", [] { return "not tried: it loads only into a job that uses MPICH's ABI"; });
  add("mpiabi", [] { return "not tried: it loads only into a job that uses MPI's standard ABI"; });
  add("ofi", [&]() -> std::string {
    if (settings.network == "ofi") return verdict_on_network("ofi", settings);
    return "not tried without GSHMEM_NETWORK=ofi: an MPI may need another libfabric";
  });
  add("verbs", [&] { return verdict_on_network("verbs", settings); });
  add("nvtx", [&] { return verdict_on([&] { load_plugin<Ranges>("nvtx", settings); }); });
  write_section(out, "Plugins", rows);
}

void report_gpus(std::ostream& out, const Settings& settings) {
  std::vector<Row> rows;
  const Outcome failure = attempt([&] {
    const auto driver = open_driver(settings);
    rows.push_back({"driver", driver->description()});
    for (int device = 0; device < driver->device_count(); ++device) {
      const auto gpu = driver->describe(device);
      rows.push_back({concat("GPU ", device), gpu.name, gpu.architecture, size_text(gpu.memory),
                      concat("UUID ", gpu.uuid)});
    }
  });
  if (failure) rows.push_back({concat(rows.empty() ? "none: " : "error: ", failure->what())});
  write_section(out, "GPUs", rows);
}

void report_settings(std::ostream& out, const Settings& settings) {
  std::vector<Row> rows;
  for (const Setting& setting : settings_table()) {
    const std::string value = setting.show(settings);
    const auto source = settings.sources.find(setting.name);
    rows.push_back({std::string(setting.name), value.empty() ? "(none)" : value,
                    source == settings.sources.end() ? "default" : "from " + source->second});
  }
  write_section(out, "Settings", rows);
}

// In a larger job, only PE 0's routes are shown.
constexpr int most_origins = 16;

// GPUs find out whether they can map each other only when they try.
bool try_gpus(const Job& job) {
  int count = job.gpu_count();
  check(gshmem_reduce(job.world().handle(), &count, &count, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MIN));
  void* block = nullptr;
  return count != 0 && gshmem_malloc(job.handle(), GSHMEM_SPACE_GPU, 1, &block) == GSHMEM_OK;
}

// A line for each distinct route.
std::string own_routes(const Job& job, bool has_gpus) {
  std::vector<std::string> routes;
  for (int pe = 0; pe < job.n_pes(); ++pe) {
    const std::string host = job.context().route_to(Space::host, pe).why;
    const std::string gpu = has_gpus ? job.context().route_to(Space::gpu, pe).why : host;
    routes.push_back(pe == job.my_pe() ? ""
                     : gpu == host     ? host
                                       : concat(host, ". GPU memory by ", gpu));
  }
  std::string text;
  std::set<std::string> shown{""};
  for (const std::string& route : routes) {
    if (!shown.insert(route).second) continue;
    const std::string pes = pe_list(job.n_pes(), [&](int pe) { return routes[pe] == route; });
    text += concat("  PE ", job.my_pe(), " to ", pes, " by ", route, '\n');
  }
  return text;
}

// Collective: starts a job and ends it. Gives PE 0 the section on routes, which is empty in a job
// of one, and the other PEs nothing.
std::optional<std::string> survey_routes() {
  const Job job;
  if (job.n_pes() == 1) return "";
  const bool has_gpus = try_gpus(job);
  const bool is_shown = job.my_pe() == 0 || job.n_pes() <= most_origins;
  const std::string mine = is_shown ? own_routes(job, has_gpus) : "";
  gshmem_team_t world = job.world().handle();
  size_t total = mine.size();
  check(gshmem_reduce(world, &total, &total, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM));
  std::string all(total, '\0');
  check(gshmem_collectv(world, all.data(), all.size(), mine.data(), mine.size(), nullptr));
  if (job.my_pe() != 0) return std::nullopt;
  return "\nRoutes\n" + all;
}

// Reports everything, or the bare value of the setting that is `wanted`.
void report(const Setting* wanted, std::ostream& out) {
  const Settings settings = read_settings("");
  // Whatever GSHMEM_LOG says: finding such mistakes is what this tool is for.
  for (const std::string& warning : settings.warnings) Log()(LogLevel::warn, warning);
  if (wanted != nullptr) {
    out << wanted->show(settings) << '\n';
    return;
  }
  const std::optional<std::string> routes = is_one_of_several() ? survey_routes() : "";
  if (!routes) return;
  out << version << std::flush;
  report_plugins(out, settings);
  report_gpus(out, settings);
  report_settings(out, settings);
  out << *routes;
}

void answer(int argc, char** argv, std::ostream& out) {
  constexpr std::array<option, 4> known{{{"get", required_argument, nullptr, 'g'},
                                         {"help", no_argument, nullptr, 'h'},
                                         {"version", no_argument, nullptr, 'v'},
                                         {}}};
  const Setting* wanted = nullptr;
  for (int found = 0; found != -1;) {
    const char* word = argv[optind];
    found = getopt_long(argc, argv, "+:h", known.data(), nullptr);
    switch (found) {
      case 'g':
        if (wanted != nullptr) fail(GSHMEM_ERR_ARGUMENT, "give --get only once");
        wanted = find_setting(optarg);
        if (wanted != nullptr) break;
        fail(GSHMEM_ERR_ARGUMENT, '"', optarg, "\" is not a setting; ", suggest_setting(optarg));
      case 'h': out << usage; return;
      case 'v': out << version; return;
      case ':': fail(GSHMEM_ERR_ARGUMENT, word, " needs the name of a setting");
      case '?': fail(GSHMEM_ERR_ARGUMENT, "unknown option ", word, " (see --help)");
      default: break;
    }
  }
  if (optind < argc) {
    fail(GSHMEM_ERR_ARGUMENT, "unexpected argument ", argv[optind], " (see --help)");
  }
  report(wanted, out);
}

}  // namespace
}  // namespace gshmem::impl::info

int main(int argc, char** argv) {
  using namespace gshmem::impl;
  const Outcome failure = attempt([&] {
    info::answer(argc, argv, std::cout);
    if (!std::cout.flush()) fail(GSHMEM_ERR_SYSTEM, "cannot write to standard output");
  });
  if (!failure) return 0;
  std::cerr << "gshmem-info: " << failure->what() << '\n';
  return failure->status() == GSHMEM_ERR_ARGUMENT ? 2 : 1;
}
