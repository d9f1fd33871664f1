#include "support/plugin.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <set>
#include <vector>

#include "support/error.hpp"
#include "support/plugin_entry.hpp"

namespace gshmem::impl {
namespace {

namespace fs = std::filesystem;

// The folder of the library, or of the tool, that holds this code.
fs::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  std::error_code ignored;
  if (object == nullptr || object->l_name[0] == '\0') {
    return fs::read_symlink("/proc/self/exe", ignored).parent_path() / GSHMEM_BIN_TO_LIB;
  }
  // The loader's record stays right if the library's path was relative and the program has moved
  // on.
  std::string origin(PATH_MAX, '\0');
  dlinfo(object, RTLD_DI_ORIGIN, origin.data());
  const fs::path library = fs::path(origin.data()) / fs::path(object->l_name).filename();
  return fs::weakly_canonical(library, ignored).parent_path();
}

std::vector<fs::path> plugin_folders(const Settings& settings) {
  std::vector<fs::path> folders;
  if (!settings.plugin_dir.empty()) folders.emplace_back(settings.plugin_dir);
  folders.push_back((own_folder() / "gshmem").lexically_normal());
  return folders;
}

std::string file_name(std::string_view plugin) { return concat("gshmem-", plugin, ".so"); }

void* open_library(const std::string& name, int scope) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NODELETE | scope);
  if (library == nullptr) fail(GSHMEM_ERR_UNSUPPORTED, dlerror());
  return library;
}

// Some builds of libfabric bring a library whose constructor takes over SIGSEGV, SIGTERM and
// others, and exits from its handler. The application's handlers are put back.
void* open_plugin(const std::string& file) {
  std::array<struct sigaction, SIGSYS + 1> before{};
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &before[number]);
  void* library = open_library(file, RTLD_LOCAL);
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction now{};
    sigaction(number, nullptr, &now);
    if (now.sa_handler != before[number].sa_handler) sigaction(number, &before[number], nullptr);
  }
  return library;
}

}  // namespace

std::string find_plugin(std::string_view name, const Settings& settings) {
  for (const fs::path& folder : plugin_folders(settings)) {
    std::error_code ignored;
    if (const fs::path file = folder / file_name(name); fs::exists(file, ignored)) return file;
  }
  return {};
}

std::vector<std::string> list_plugins(const Settings& settings) {
  std::set<std::string> names;
  for (const fs::path& folder : plugin_folders(settings)) {
    std::error_code ignored;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
      const std::string stem = file.path().stem();
      const std::string name = stem.substr(stem.find('-') + 1);
      if (file.path().filename() == file_name(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

void* create_from_plugin(std::string_view name, const Settings& settings) {
  const std::string file = find_plugin(name, settings);
  if (file.empty()) {
    fail(GSHMEM_ERR_UNSUPPORTED, "the plugin ", file_name(name), " is not installed in ",
         plugin_folders(settings).back().string());
  }
  void* symbol = dlsym(open_plugin(file), "gshmem_plugin_entry");
  if (symbol == nullptr) fail(GSHMEM_ERR_UNSUPPORTED, file, " is not a gshmem plugin");
  const PluginEntry* entry = reinterpret_cast<const PluginEntry* (*)()>(symbol)();
  if (entry->interface_version != plugin_interface_version) {
    fail(GSHMEM_ERR_UNSUPPORTED, file, " has interface version ", entry->interface_version,
         " and this library needs ", plugin_interface_version, "; rebuild the plugin");
  }
  return entry->create();
}

std::string find_loaded_library(std::string_view prefix) {
  struct Search {
    std::string_view prefix;
    const char* found = "";
  } search{prefix};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        auto* state = static_cast<Search*>(data);
        const std::string_view path = object->dlpi_name;
        if (!path.substr(path.rfind('/') + 1).starts_with(state->prefix)) return 0;
        state->found = object->dlpi_name;
        return 1;
      },
      &search);
  return search.found;
}

uint64_t count_library_loads() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        *static_cast<uint64_t*>(data) = object->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

void* share_library(const std::string& name) { return open_library(name, RTLD_GLOBAL); }

}  // namespace gshmem::impl
