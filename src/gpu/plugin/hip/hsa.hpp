// The HSA runtime below HIP, which tells and offers what HIP does not.
#pragma once

#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::hsa {

// In the copy that HIP has loaded, which a Python package may have renamed. Null if it lacks it.
template <class Function>
Function* find(const char* name) {
  static void* const library = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(library != nullptr ? library : RTLD_DEFAULT, name));
}

template <class Function>
Function* require(const char* name) {
  if (Function* function = find<Function>(name)) return function;
  fail(GSHMEM_ERR_UNSUPPORTED, "the HSA runtime lacks ", name);
}

// The function of that name.
#define GSHMEM_HSA(name)                                               \
  ([] {                                                                \
    static auto* const function = hsa::require<decltype(name)>(#name); \
    return function;                                                   \
  }())

inline void check(hsa_status_t status, const char* what) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* text = "unknown error";
  (void)GSHMEM_HSA(hsa_status_string)(status, &text);
  fail(status == HSA_STATUS_ERROR_OUT_OF_RESOURCES ? GSHMEM_ERR_NO_MEMORY : GSHMEM_ERR_GPU,
       "cannot ", what, ": ", text);
}

// What one of the iterating functions visits.
template <class Item, class Iterate, class... Owner>
std::vector<Item> list(Iterate iterate, Owner... owner) {
  std::vector<Item> items;
  const auto add = [](Item item, void* all) {
    static_cast<std::vector<Item>*>(all)->push_back(item);
    return HSA_STATUS_SUCCESS;
  };
  check(iterate(owner..., add, &items), "query the GPU");
  return items;
}

// The flags of a pool and of its memory. Older headers lack the last.
enum Grain : uint32_t {
  uncached = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
  fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
  coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
  extended_fine = 8  // what hipDeviceMallocUncached stands for
};

// Of the type HSA_EXT_POINTER_TYPE_UNKNOWN if the runtime does not know the address.
inline hsa_amd_pointer_info_t pointer_info(const void* address) {
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  if (runtime_is_exiting) return info;
  (void)GSHMEM_HSA(hsa_amd_pointer_info)(const_cast<void*>(address), &info, nullptr, nullptr,
                                         nullptr);
  return info;
}

// Whether a running kernel sees what others write there. HIP only remembers what was asked for.
inline bool is_coherent(const hsa_amd_pointer_info_t& info) {
  return (info.global_flags & (uncached | fine | extended_fine)) != 0;
}

// Only memory tells: HIP numbers GPUs in its own way, and partitions can share a PCI address. The
// allocation stays, since a free would wait for the application's kernels.
inline hsa_agent_t agent_of(Gpu& gpu) {
  static std::mutex mutex;
  static auto& agents = *new std::map<Gpu*, hsa_agent_t>;
  const std::scoped_lock lock(mutex);
  if (const auto known = agents.find(&gpu); known != agents.end()) return known->second;
  void* allocation = nullptr;
  impl::check(gpu.run([&] { return hipMalloc(&allocation, 1); }), "allocate GPU memory");
  return agents[&gpu] = pointer_info(allocation).agentOwner;
}

inline std::optional<hsa_amd_memory_pool_t> pool_of(hsa_agent_t agent, Grain grain) {
  const auto iterate = GSHMEM_HSA(hsa_amd_agent_iterate_memory_pools);
  for (const auto pool : list<hsa_amd_memory_pool_t>(iterate, agent)) {
    uint32_t flags = 0;
    (void)GSHMEM_HSA(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS,
                                                   &flags);
    if ((flags & grain) != 0) return pool;
  }
  return std::nullopt;
}

}  // namespace gshmem::impl::hsa
