#include "kernels.hpp"

#include <cxxabi.h>

#include <map>
#include <memory>
#include <string>

#include "fault.hpp"

namespace gshmem::mock {
namespace {

std::string demangle(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

struct Identity {
  std::string name;
  const LibraryKernel* kernel = nullptr;
};

// The plugin's kernels are the instances of run<Task>.
Identity identify(std::string_view symbol) {
  // Suffixes such as .kd follow the function's name.
  Identity found{demangle(std::string(symbol.substr(0, symbol.find('.'))))};
  for (const LibraryKernel& kernel : library_kernels()) {
    const std::string task = demangle(kernel.task->name());
    const std::string instance = impl::concat("::run<", task, task.ends_with('>') ? " >" : ">");
    if (found.name.find(instance) != std::string::npos) found.kernel = &kernel;
  }
  return found;
}

}  // namespace

void run_kernel(int gpu, uint64_t descriptor, uint64_t arguments) {
  thread_local std::map<std::string, Identity, std::less<>> known;
  const std::string_view symbol = symbol_at(gpu, descriptor);
  auto entry = known.find(symbol);
  if (entry == known.end()) entry = known.emplace(symbol, identify(symbol)).first;
  const auto& [name, kernel] = entry->second;

  current_work = name.empty() ? "a kernel of the HSA runtime" : name.c_str();
  if (kernel != nullptr) {
    run_checked(gpu, *kernel, arguments);
  } else if (!run_runtime_kernel(gpu, name, arguments)) {
    fault("this kernel is unknown, and no machine code can run");
  }
  current_work = nullptr;
}

}  // namespace gshmem::mock
