// Finding the GPU runtime and its plugin.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/driver.hpp"
#include "support/settings.hpp"

namespace gshmem::impl {

// The drivers among which GSHMEM_GPU_DRIVER=auto chooses.
std::vector<std::string> driver_names();

// Whether the application can have GPU memory: whether the process has loaded a GPU runtime.
bool may_be_in_use(const Settings& settings);

// The same question at the cost of a load, for a put of a few bytes. While the flag is clear, the
// answer is no. Loading any further library may set it.
struct GpuRuntimeFlag {
  const void* const* word;

  [[nodiscard]] bool is_set() const { return __atomic_load_n(word, __ATOMIC_RELAXED) != nullptr; }
};
GpuRuntimeFlag gpu_runtime_flag(const Settings& settings);

// Fails with the reason if the plugin or its runtime cannot be loaded.
std::unique_ptr<Driver> open_driver(std::string_view name, const Settings& settings);

// A driver that has a GPU. Fails with GSHMEM_ERR_NO_GPU and each candidate's reason.
std::unique_ptr<Driver> open_driver(const Settings& settings);

}  // namespace gshmem::impl
