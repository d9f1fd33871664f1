#include "gpu/loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <thread>

#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/plugin.hpp"

namespace gshmem::impl {
namespace {

constexpr const char* hip_library = "libamdhip64.so";

// A ROCm install is often missing from the loader's search path.
void share_hip(const std::string& major) {
  const std::string soname = concat(hip_library, '.', major);
  const char* variable = secure_getenv("ROCM_PATH");
  const std::string rocm = variable != nullptr ? variable : "/opt/rocm";
  const Outcome by_name = attempt([&] { share_library(soname); });
  if (by_name && attempt([&] { share_library(concat(rocm, "/lib/", soname)); })) {
    throw Error(*by_name);
  }
}

int major_version(void* hip) {
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(hip, "hipRuntimeGetVersion"));
  int version = 0;
  // On this thread, the call would overwrite the application's last error.
  if (get_version != nullptr) std::thread([&] { get_version(&version); }).join();
  if (version == 0) fail(GSHMEM_ERR_NO_GPU, "the HIP runtime in this process finds no GPU");
  return version / 10'000'000;
}

// HIP's structs change between major versions, so each has a plugin of its own.
std::unique_ptr<Driver> open_hip(const Settings& settings) {
  if (const std::string loaded = find_loaded_library(hip_library); !loaded.empty()) {
    return load_plugin<Driver>(concat("hip", major_version(share_library(loaded))), settings);
  }
  Outcome failure = Error(GSHMEM_ERR_UNSUPPORTED, "no HIP plugin is installed");
  const std::vector<std::string> plugins = list_plugins(settings);
  for (auto newest = plugins.rbegin(); newest != plugins.rend(); ++newest) {
    const std::string& plugin = *newest;
    if (!plugin.starts_with("hip")) continue;
    failure = attempt([&] { share_hip(plugin.substr(3)); });
    if (!failure) return load_plugin<Driver>(plugin, settings);
  }
  throw Error(*failure);
}

// The driver whose runtime the process has already loaded, or empty.
std::string driver_in_use() {
  if (!find_loaded_library("libcuda.so").empty()) return "cuda";
  return find_loaded_library(hip_library).empty() ? "" : "hip";
}

}  // namespace

std::vector<std::string> driver_names() { return {"cuda", "hip"}; }

// The runtime of any other driver is its plugin.
bool may_be_in_use(const Settings& settings) {
  return !driver_in_use().empty() ||
         !find_loaded_library(concat("gshmem-", settings.gpu_driver, ".so")).empty();
}

// The loader appends to its list of libraries. So the link from one that is never unloaded stays
// null until another is loaded.
GpuRuntimeFlag gpu_runtime_flag(const Settings& settings) {
  static const void* const clear = nullptr;
  static const void* const set = &clear;
  if (settings.gpu_driver == "none") return {&clear};
  link_map* marker = nullptr;
  attempt(
      [&] { dlinfo(share_library(find_plugin("marker", settings)), RTLD_DI_LINKMAP, &marker); });
  if (marker == nullptr || may_be_in_use(settings)) return {&set};
  return {reinterpret_cast<const void* const*>(&marker->l_next)};
}

std::unique_ptr<Driver> open_driver(std::string_view name, const Settings& settings) {
  return name == "hip" ? open_hip(settings) : load_plugin<Driver>(name, settings);
}

std::unique_ptr<Driver> open_driver(const Settings& settings) {
  if (settings.gpu_driver == "none") {
    fail(GSHMEM_ERR_NO_GPU, "there is no GPU to use: GSHMEM_GPU_DRIVER is none");
  }
  std::vector<std::string> names{settings.gpu_driver};
  if (settings.gpu_driver == "auto") {
    names = driver_names();
    if (driver_in_use() == names.back()) std::swap(names.front(), names.back());
  }
  const StandardStreamsReserved reserved;
  std::string reasons;
  for (const std::string& name : names) {
    std::unique_ptr<Driver> driver;
    const Outcome failure = attempt([&] {
      driver = open_driver(name, settings);
      (void)driver->device_count();
    });
    if (!failure) return driver;
    reasons += concat(reasons.empty() ? "" : "; ", name, ": ", failure->what());
  }
  fail(GSHMEM_ERR_NO_GPU, "there is no GPU to use (", reasons, ")");
}

}  // namespace gshmem::impl
