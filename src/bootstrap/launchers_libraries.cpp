#include "bootstrap/launchers_libraries.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "bootstrap/process.hpp"
#include "support/text.hpp"

namespace gshmem::impl {
namespace {

bool is_set(const char* variable) { return !environment(variable).empty(); }

std::filesystem::path program_of(int pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(concat("/proc/", pid, "/exe"), ignored);
}

// The nearest ancestor that is part of an MPI's launcher, or 0.
int launchers_process() {
  constexpr std::array<std::string_view, 6> starts{"prte",      "orte",   "hydra_",
                                                   "pmi_proxy", "mpirun", "mpiexec"};
  for (int pid = getppid(); pid > 0; pid = parent_of(pid)) {
    const std::string name = program_of(pid).filename();
    if (std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); }))
      return pid;
  }
  return 0;
}

std::vector<std::filesystem::path> launchers_folders() {
  std::vector<std::filesystem::path> folders;
  // Open MPI 5 may use a launcher that is installed elsewhere.
  if (const auto folder = environment("OMPI_LIBDIR_LOC"); !folder.empty()) folders = {folder};
  if (const auto program = program_of(launchers_process()); !program.empty()) {
    for (const char* folder : {"lib64", "lib/" GSHMEM_MULTIARCH, "lib/release", "lib"}) {
      folders.push_back(program.parent_path().parent_path() / folder);
    }
  }
  return folders;
}

// 0 for another MPI.
int open_mpi_major(const std::string& version) {
  constexpr std::string_view start = "Open MPI v";
  if (!version.starts_with(start)) return 0;
  return to_int(version.substr(start.size(), version.find('.') - start.size())).value_or(1);
}

}  // namespace

std::vector<std::string> in_launchers_installation(const std::vector<std::string>& names) {
  std::vector<std::string> files;
  for (const std::filesystem::path& folder : launchers_folders()) {
    for (const std::string& name : names) {
      if (access((folder / name).c_str(), R_OK) == 0) files.push_back(folder / name);
    }
    if (!files.empty()) return files;
  }
  return names;
}

std::vector<std::string> names_of_launchers_mpi(std::string_view bootstrap) {
  std::vector<std::string> names;
  const bool is_open_mpi = bootstrap == "pmix" && is_set("OMPI_COMM_WORLD_RANK");
  if (!is_open_mpi && is_set("PALS_APID")) {  // Cray MPICH has a library for each compiler
    for (const char* compiler : {"gnu", "gnu_123", "gnu_112", "gnu_103", "gnu_91", "cray", "amd",
                                 "aocc", "nvidia", "intel"}) {
      names.push_back(concat("libmpi_", compiler, ".so.12"));
    }
  }
  if (bootstrap == "pmix") names.emplace_back("libmpi.so.40");
  // The last is MVAPICH 4's.
  if (!is_open_mpi) names.insert(names.end(), {"libmpich.so.12", "libmpi.so.12", "libmpi.so.0"});
  names.emplace_back("libmpi_abi.so.1");
  return names;
}

bool suits_launcher(const std::string& version, std::string_view bootstrap) {
  const int major = open_mpi_major(version);
  if (bootstrap == "pmi2") return version.find("CRAY") != std::string::npos;
  if (bootstrap == "pmi") return major == 0;
  if (!is_set("OMPI_COMM_WORLD_RANK")) return true;
  // Versions 4 and 5 share a file name, but not a launcher.
  const int launchers = open_mpi_major(concat("Open MPI v", environment("OMPI_VERSION")));
  return major != 0 && (major >= 5) == (is_set("PRTE_LAUNCHED") || launchers >= 5);
}

bool mpi_launcher_has_inherited(const char* variable) {
  std::ifstream entries(concat("/proc/", launchers_process(), "/environ"));
  const std::string wanted = concat(variable, '=', environment(variable));
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry == wanted) return true;
  }
  return false;
}

}  // namespace gshmem::impl
