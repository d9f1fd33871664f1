// HIP's memory: what lies at an address, memory in which kernels can poll, and its sharing.
#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "gpu/driver.hpp"
#include "gpu/plugin/hip/device.hpp"
#include "gpu/plugin/hip/direct_memory.hpp"
#include "gpu/plugin/hip/hsa_queue.hpp"

namespace gshmem::impl::vendor {

// Empty where the runtime does not know. Some values are narrower than the word.
inline std::optional<uint64_t> attribute_of(const void* address, hipPointer_attribute attribute) {
  uint64_t value = 0;
  const auto ask = [&] {
    return hipPointerGetAttribute(&value, attribute, const_cast<void*>(address));
  };
  return keeping_last_error(ask) == hipSuccess ? std::optional(value) : std::nullopt;
}

template <class Attributes>
auto& type_of(Attributes& attributes) {
#if HIP_VERSION_MAJOR >= 6
  return attributes.type;
#else
  return attributes.memoryType;
#endif
}

inline bool is_in_vram(const hipPointerAttribute_t& attributes) {
  return attributes.isManaged == 0 && type_of(attributes) == hipMemoryTypeDevice;
}

// With XNACK, HIP before 5.7 reports any address that it does not know as the GPU's.
inline bool is_misreported(const void* address, const hipPointerAttribute_t& attributes) {
  return HIP_VERSION < 50'700'000 && is_in_vram(attributes) &&
         hsa::pointer_info(address).type == HSA_EXT_POINTER_TYPE_UNKNOWN;
}

inline MemoryKind kind_of(const void* address, hipPointerAttribute_t& attributes) {
  if (const auto direct = DirectMemory::find(address)) {
    attributes = {};
    type_of(attributes) = hipMemoryTypeDevice;
    attributes.device = direct->gpu->number();
    return MemoryKind::gpu;
  }
  const auto ask = [&] { return hipPointerGetAttributes(&attributes, address); };
  if (address == nullptr || keeping_last_error(ask, success_keeps_last_error) != hipSuccess ||
      is_misreported(address, attributes)) {
    attributes = {};
    return MemoryKind::pageable;
  }
  if (attributes.isManaged != 0 || is_in_vram(attributes)) return MemoryKind::gpu;
  // Registered memory may have one address for the CPU and another for kernels.
  if (attributes.devicePointer != address) return MemoryKind::pageable;
  return attributes.hostPointer == address ? MemoryKind::pinned : MemoryKind::gpu;
}

inline MemoryKind kind_of(const void* address) {
  hipPointerAttribute_t attributes{};
  return kind_of(address, attributes);
}

inline void* pinned_address(const void* address) {
  hipPointerAttribute_t attributes{};
  kind_of(address, attributes);
  return attributes.isManaged != 0 || is_in_vram(attributes) ? nullptr : attributes.devicePointer;
}

// The GPU for which this process has allocated or imported the memory.
inline int holder_of(const hipPointerAttribute_t& attributes) {
  return std::max(attributes.device, 0);
}

inline uint64_t allocation_id(const void* address) {
  if (const auto direct = DirectMemory::find(address)) return direct->id;
  const std::optional<uint64_t> id = attribute_of(address, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
  return id ? *id + 1 : 0;
}

// Before version 7 a pool hands out whole plain allocations, which nothing tells from others.
inline GpuAllocation inspect(const void* address) {
  GpuAllocation found;
  hipPointerAttribute_t attributes{};
  kind_of(address, attributes);
  if (attributes.isManaged == 0 && !is_in_vram(attributes)) return found;
  const hsa_amd_pointer_info_t info = hsa::pointer_info(DirectMemory::origin_of(address));
  found.gpu = &sharing_of(holder_of(attributes));
  found.id = allocation_id(address);
  found.coherent = hsa::is_coherent(info);
  if (const auto direct = DirectMemory::find(address)) {
    found.kind = GpuAllocation::plain;
    found.base = direct->base;
    found.bytes = direct->bytes;
  } else if (attributes.isManaged != 0) {
    found.kind = GpuAllocation::managed;
  } else if (attribute_of(address, HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE).value_or(0) != 0) {
    found.kind = GpuAllocation::stream_ordered;
  } else if (info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type > HSA_EXT_POINTER_TYPE_IPC) {
    found.kind = GpuAllocation::vmm;  // reserved or mapped addresses, in the runtimes that say so
  } else {
    void* base = nullptr;
    const hipError_t error = keeping_last_error(
        [&] { return hipMemGetAddressRange(&base, &found.bytes, const_cast<void*>(address)); });
    found.base = static_cast<char*>(base);
    found.kind = error == hipSuccess && found.id != 0 ? GpuAllocation::plain : GpuAllocation::other;
  }
  return found;
}

// To be called before memory is freed or unmapped.
inline void finish_urgent_work() noexcept { hsa::Queue::synchronize_all(); }

// Frees an allocation or closes an import, with `release` if it is HIP's.
inline void release_memory(Gpu& gpu, void* start, hipError_t (*release)(void*)) noexcept {
  finish_urgent_work();
  const auto direct = DirectMemory::find(start);
  if (!direct) return (void)gpu.run([&] { return release(start); });
  attempt([&] { DirectMemory::free(*direct); });
}

inline bool shares_by_dma_buf() {
  const char* legacy = std::getenv("HSA_ENABLE_IPC_MODE_LEGACY");
  return legacy != nullptr ? std::strcmp(legacy, "0") == 0 : runtime_version() >= 70'100'000;
}

// In ROCm 7.2, IPC by dma-buf never drops its reference to an allocation.
inline bool frees_exports() { return !shares_by_dma_buf() || runtime_version() / 100'000 != 702; }

// From ROCm 6.3 to 7.1, IPC by dma-buf keeps an allocation's size in an int. If that is negative,
// an importer waits for ever. Gives the least size from `bytes` on that can be shared.
inline size_t shareable_size(size_t bytes) {
  constexpr size_t sign = size_t{1} << 31;
  if ((bytes & sign) == 0) return bytes;
  const int version = runtime_version();
  const bool is_faulty = shares_by_dma_buf() && version >= 60'300'000 && version < 70'200'000;
  return is_faulty ? detail::round_up(bytes, 2 * sign) : bytes;
}

// Where a GPU lacks the kind of memory that was asked for, HIP gives coarse-grained memory and no
// error. So this tries each way in turn, checks what it got, and keeps to the first that works.
class CoherentAllocator {
 public:
  explicit CoherentAllocator(Gpu& gpu) : gpu_(gpu) {}

  void* allocate(size_t bytes) {
    bytes = shareable_size(bytes);
    const std::scoped_lock lock(mutex_);
    for (const Way way : {Way::uncached, Way::fine_grained, Way::direct}) {
      if (proven_ && way != *proven_) continue;
      void* allocation = try_allocate(way, bytes);
      if (allocation == nullptr) continue;
      if (hsa::is_coherent(hsa::pointer_info(DirectMemory::origin_of(allocation)))) {
        proven_ = way;
        return allocation;
      }
      release_memory(gpu_, allocation, hipFree);
    }
    // Before version 5.7 a pool that is missing looks like one that is full.
    constexpr size_t block = size_t{2} << 20;
    if (proven_ || memory_use(gpu_).available < bytes + block) fail_short_of_memory(gpu_, bytes);
    fail(GSHMEM_ERR_UNSUPPORTED, "GPU ", gpu_.number(),
         " grants only coarse-grained memory, in which a running kernel does not see what others "
         "write; set HSA_FORCE_FINE_GRAIN_PCIE=1, or use a later ROCm");
  }

 private:
  enum class Way { uncached, fine_grained, direct };

  // Null if the GPU is full, or lacks that way.
  void* try_allocate(Way way, size_t bytes) {
    if (way == Way::direct) return DirectMemory::allocate(gpu_, bytes);
    unsigned flag = hipDeviceMallocFinegrained;
#if defined(hipDeviceMallocUncached)
    if (way == Way::uncached) flag = hipDeviceMallocUncached;
#endif
    void* allocation = nullptr;
    const hipError_t error =
        gpu_.run([&] { return hipExtMallocWithFlags(&allocation, bytes, flag); });
    if (error != hipErrorOutOfMemory) check(error, "allocate GPU memory");
    return allocation;
  }

  Gpu& gpu_;
  std::mutex mutex_;
  std::optional<Way> proven_;
};

inline hipError_t allocate_pinned(void** allocation, size_t bytes) {
  return hipHostMalloc(allocation, bytes, hipHostMallocCoherent);
}

// The runtime has reserved the kernels' addresses in this process, and unmaps them when the pages
// are unpinned. Until then the pages can lie there for the CPU too.
inline void map_for_cpu(void* pages, size_t bytes, void* for_kernels) {
  if (mremap(pages, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, for_kernels) == MAP_FAILED) {
    fail_errno("cannot map pinned memory at the GPU's address of it");
  }
}

// The runtime has two ways to share memory, and gives no hint when the driver lacks the chosen one.
inline void check_ipc(const Outcome& failure) {
  if (!failure) return;
  const char* mode = std::getenv("HSA_ENABLE_IPC_MODE_LEGACY");
  fail(failure->status(), failure->what(), " (HSA_ENABLE_IPC_MODE_LEGACY is ",
       mode != nullptr ? mode : "not set",
       "; it must be the same in all processes, and 0 with the amdgpu driver that comes with "
       "Linux; 1 needs AMD's packaged driver)");
}

inline IpcHandle export_memory(Gpu& gpu, void* allocation) {
  if (const size_t bytes = hsa::pointer_info(allocation).sizeInBytes;
      shareable_size(bytes) != bytes) {
    fail(GSHMEM_ERR_UNSUPPORTED, "this ROCm cannot share an allocation of ", bytes >> 20,
         " MiB by dma-buf; allocate ", shareable_size(bytes) >> 20,
         " MiB, or use HSA_ENABLE_IPC_MODE_LEGACY=1 or ROCm 7.2");
  }
  IpcHandle exported{};
  check_ipc(attempt([&] {
    if (const auto direct = DirectMemory::find(allocation)) {
      exported = direct->handle;
      return hsa::check(direct->exported, "share GPU memory");
    }
    hipIpcMemHandle_t handle{};
    check(gpu.run([&] { return hipIpcGetMemHandle(&handle, allocation); }), "share GPU memory");
    exported = detail::bit_cast<IpcHandle>(handle);
  }));
  return exported;
}

inline void* import_memory(Gpu& gpu, const IpcHandle& exported, const char* what) {
  void* start = nullptr;
  check_ipc(attempt([&] {
    const auto handle = detail::bit_cast<hipIpcMemHandle_t>(exported);
    const auto open = [&] {
      return hipIpcOpenMemHandle(&start, handle, hipIpcMemLazyEnablePeerAccess);
    };
    check(gpu.run(open), what);
  }));
  return start;
}

}  // namespace gshmem::impl::vendor
