// Fine-grained GPU memory that comes straight from the HSA runtime.
//
// Unless HSA_FORCE_FINE_GRAIN_PCIE is set, HIP finds no fine-grained pool on a PCIe card, and on
// some it finds no uncached one either. A flag still gets such memory from the ordinary pool. HIP
// copies and clears it like its own, but cannot free or share it. The library keeps it from HIP
// altogether: once HIP 6.4 has seen such memory, it can crash when the process exits.
#pragma once

#include <cstring>

#include "gpu/plugin/hip/hsa.hpp"

namespace gshmem::impl::vendor {

// Thread-safe, and for the whole process.
class DirectMemory {
 public:
  struct Range {
    char* base;
    size_t bytes;
    uint64_t id;  // above those of HIP's allocations
    Gpu* gpu;     // that allocated or imported it
    bool is_imported;
  };

  // Null if the GPU is full, or the runtime is too old for the flag.
  static void* allocate(Gpu& gpu, size_t bytes) {
    constexpr uint32_t pcie_flag = 1;  // HSA_AMD_MEMORY_POOL_PCIE_FLAG
    const auto pool = hsa::pool_of(hsa::agent_of(gpu), hsa::coarse);
    void* start = nullptr;
    if (!pool || GSHMEM_HSA(hsa_amd_memory_pool_allocate)(*pool, bytes, pcie_flag, &start) !=
                     HSA_STATUS_SUCCESS) {
      return nullptr;
    }
    return add(gpu, start, bytes, false);
  }

  static std::optional<Range> find(const void* address) {
    const std::scoped_lock lock(table().mutex);
    const auto range = table().ranges.lower_bound(address);
    if (range == table().ranges.end()) return std::nullopt;
    const size_t offset = detail::address_of(address) - detail::address_of(range->first);
    return offset < range->second.bytes ? std::optional(range->second) : std::nullopt;
  }

  // An allocation or an import. No kernel may be using it.
  static void release(const Range& range) {
    std::unique_lock lock(table().mutex);
    table().ranges.erase(range.base);
    lock.unlock();
    if (runtime_is_exiting) return;
    (void)(range.is_imported ? GSHMEM_HSA(hsa_amd_ipc_memory_detach)(range.base)
                             : GSHMEM_HSA(hsa_amd_memory_pool_free)(range.base));
  }

  static hsa_status_t export_memory(const Range& range, IpcHandle& exported) {
    Handle handle{{}, range.bytes, {}, marker};
    const hsa_status_t status =
        GSHMEM_HSA(hsa_amd_ipc_memory_create)(range.base, range.bytes, &handle.native);
    exported = detail::bit_cast<IpcHandle>(handle);
    return status;
  }

  static bool has_made(const IpcHandle& exported) {
    return detail::bit_cast<Handle>(exported).marker == marker;
  }

  static hsa_status_t import_memory(Gpu& gpu, const IpcHandle& exported, void*& start) {
    const auto handle = detail::bit_cast<Handle>(exported);
    const hsa_agent_t agent = hsa::agent_of(gpu);
    const hsa_status_t status =
        GSHMEM_HSA(hsa_amd_ipc_memory_attach)(&handle.native, handle.bytes, 1, &agent, &start);
    if (status == HSA_STATUS_SUCCESS) add(gpu, start, handle.bytes, true);
    return status;
  }

 private:
  // The marker lies in the reserved end of HIP's handles.
  struct Handle {
    hsa_amd_ipc_memory_t native;
    uint64_t bytes;
    uint64_t unused[2];
    uint64_t marker;
  };
  static constexpr uint64_t marker = 0x6773'686d'656d'2a02;

  struct Table {
    std::mutex mutex;
    std::map<const void*, Range, std::greater<>> ranges;
    uint64_t last_id = uint64_t{1} << 62;
  };
  static Table& table() {
    static auto* all = new Table;  // exit handlers may still free memory
    return *all;
  }

  static void* add(Gpu& gpu, void* start, size_t bytes, bool is_imported) {
    const std::scoped_lock lock(table().mutex);
    table().ranges[start] = {static_cast<char*>(start), bytes, ++table().last_id, &gpu,
                             is_imported};
    return start;
  }
};

}  // namespace gshmem::impl::vendor
