// No AMD machine code runs. A dispatch is recognized by its kernel's name, and done on the CPU.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <typeinfo>

namespace gshmem::mock {

// A kernel that the mock does not know is a fault.
void run_kernel(int gpu, uint64_t descriptor, uint64_t arguments);

// The symbol of a kernel's descriptor in its loaded code object. Empty for the kernels inside the
// HSA runtime, which have none.
std::string_view symbol_at(int gpu, uint64_t descriptor);

// The copies, fills and stream operations of the two runtimes. False for any other kernel.
bool run_runtime_kernel(int gpu, std::string_view name, uint64_t arguments);

// One of gshmem's own kernels, built for the CPU from the source that the plugin has.
struct LibraryKernel {
  const std::type_info* task;
  void (*run)(const void* arguments);
};
std::span<const LibraryKernel> library_kernels();

// Runs it with every access held to the rules of the GPU's memory.
void run_checked(int gpu, const LibraryKernel& kernel, uint64_t arguments);

}  // namespace gshmem::mock
