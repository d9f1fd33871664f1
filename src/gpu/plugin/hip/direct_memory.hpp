// Fine-grained GPU memory that comes straight from the HSA runtime.
//
// Unless HSA_FORCE_FINE_GRAIN_PCIE is set, HIP finds no fine-grained pool on a PCIe card, and on
// some it finds no uncached one either. A flag still gets such memory from the ordinary pool.
//
// HIP 6.4 copies memory that it does not know, but can then crash when the process exits. So every
// process, its owner too, opens it as one of HIP's IPC handles where the driver has IPC.
#pragma once

#include "gpu/plugin/hip/hsa.hpp"

namespace gshmem::impl::vendor {

// Thread-safe, and for the whole process.
class DirectMemory {
 public:
  struct Range {
    char* base;
    size_t bytes;
    uint64_t id;  // above those of HIP's allocations
    Gpu* gpu;
    char* allocation;  // the HSA runtime's own address of it
    hsa_status_t exported;
    IpcHandle handle;
  };

  // Null if the GPU is full, or the runtime is too old for the flag.
  static void* allocate(Gpu& gpu, size_t bytes) {
    constexpr uint32_t pcie_flag = 1;                   // HSA_AMD_MEMORY_POOL_PCIE_FLAG
    bytes = detail::round_up(bytes, size_t{64} << 10);  // only whole pages can be exported
    const auto pool = hsa::pool_of(hsa::agent_of(gpu), hsa::coarse);
    void* allocation = nullptr;
    if (!pool || GSHMEM_HSA(hsa_amd_memory_pool_allocate)(*pool, bytes, pcie_flag, &allocation) !=
                     HSA_STATUS_SUCCESS) {
      return nullptr;
    }
    HipHandle handle{{}, bytes, {}};
    const hsa_status_t exported =
        GSHMEM_HSA(hsa_amd_ipc_memory_create)(allocation, bytes, &handle.native);
    void* base = nullptr;
    const auto open = [&] {
      return hipIpcOpenMemHandle(&base, detail::bit_cast<hipIpcMemHandle_t>(handle),
                                 hipIpcMemLazyEnablePeerAccess);
    };
    if (exported != HSA_STATUS_SUCCESS || gpu.run(open) != hipSuccess) base = allocation;

    const std::scoped_lock lock(table().mutex);
    table().ranges[base] = {static_cast<char*>(base),
                            bytes,
                            ++table().last_id,
                            &gpu,
                            static_cast<char*>(allocation),
                            exported,
                            detail::bit_cast<IpcHandle>(handle)};
    return base;
  }

  static std::optional<Range> find(const void* address) {
    const std::scoped_lock lock(table().mutex);
    const auto range = table().ranges.lower_bound(address);
    if (range == table().ranges.end()) return std::nullopt;
    const size_t offset = detail::address_of(address) - detail::address_of(range->first);
    return offset < range->second.bytes ? std::optional(range->second) : std::nullopt;
  }

  // The address under which the HSA runtime has allocated any memory.
  static const void* origin_of(const void* address) {
    const auto range = find(address);
    return range ? range->allocation + (static_cast<const char*>(address) - range->base) : address;
  }

  // Waits for HIP's streams, as its own free does.
  static void free(const Range& range) {
    std::unique_lock lock(table().mutex);
    table().ranges.erase(range.base);
    lock.unlock();
    if (range.base == range.allocation) {
      wait_for_all_streams(*range.gpu);
    } else {
      (void)range.gpu->run([&] { return hipIpcCloseMemHandle(range.base); });
    }
    if (!runtime_is_exiting) (void)GSHMEM_HSA(hsa_amd_memory_pool_free)(range.allocation);
  }

 private:
  // As in HIP 5 to 7. The rest holds an offset, and a process that must not open it.
  struct HipHandle {
    hsa_amd_ipc_memory_t native;
    uint64_t bytes;
    uint64_t rest[3];
  };

  struct Table {
    std::mutex mutex;
    std::map<const void*, Range, std::greater<>> ranges;
    uint64_t last_id = uint64_t{1} << 62;
  };
  static Table& table() {
    static auto* all = new Table;  // exit handlers may still free memory
    return *all;
  }
};

}  // namespace gshmem::impl::vendor
