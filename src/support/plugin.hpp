// Loading plugins, and the heavy libraries behind them, at run time. Nothing is ever unloaded:
// GPU and MPI runtimes leave threads and exit handlers behind.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/settings.hpp"

namespace gshmem::impl {

// The file of the plugin `name`, such as "pmix", or empty if it is not installed.
std::string find_plugin(std::string_view name, const Settings& settings);

// The names of the installed plugins, sorted.
std::vector<std::string> list_plugins(const Settings& settings);

void* create_from_plugin(std::string_view name, const Settings& settings);

// Fails with GSHMEM_ERR_UNSUPPORTED and the reason.
template <class Interface>
std::unique_ptr<Interface> load_plugin(std::string_view name, const Settings& settings) {
  return std::unique_ptr<Interface>(static_cast<Interface*>(create_from_plugin(name, settings)));
}

// The path of a library in this process whose file name starts with `prefix`, or empty.
std::string find_loaded_library(std::string_view prefix);

// How many libraries the process has loaded so far. It never falls.
uint64_t count_library_loads();

// Opens a library by soname or path and offers its symbols to the plugins loaded after it, which
// therefore need no link to one soname of it. Returns the dlopen handle, or fails with the reason.
void* share_library(const std::string& name);

}  // namespace gshmem::impl
