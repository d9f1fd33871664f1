// The runtime calls in which HIP and CUDA differ by more than their names.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "gpu/driver.hpp"
#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

#if defined(__HIP__)

inline constexpr const char* architectures_option = "GSHMEM_HIP_ARCHITECTURES";

inline std::string runtime() { return concat("HIP ", HIP_VERSION_MAJOR, '.', HIP_VERSION_MINOR); }

// Without the features that follow the name, as in gfx90a:sramecc+:xnack-.
inline std::string architecture(const hipDeviceProp_t& properties) {
  return {properties.gcnArchName, std::strcspn(properties.gcnArchName, ":")};
}

// Older runtimes abort the process when a kernel has no code for the GPU, so ask first.
inline bool may_have_code(const std::string& wanted, const std::string& built) {
  const std::string list = " " + built + " ";
  return list.find(" " + wanted + " ") != std::string::npos ||
         list.find(" " + wanted + ":") != std::string::npos;
}

inline hipError_t describe(int device, hipDeviceProp_t& properties, GpuUuid& uuid) {
  if (const hipError_t error = hipGetDeviceProperties(&properties, device)) return error;
  hipUUID value{};
  const hipError_t error = hipDeviceGetUuid(&value, device);
  std::memcpy(uuid.data(), value.bytes, uuid.size());
  return error;
}

// In plain memory, a running kernel need not see what others write.
inline hipError_t allocate_coherent(void** allocation, size_t bytes) {
#if defined(hipDeviceMallocUncached)
  return hipExtMallocWithFlags(allocation, bytes, hipDeviceMallocUncached);
#else
  return hipExtMallocWithFlags(allocation, bytes, hipDeviceMallocFinegrained);
#endif
}

// They are atomic operations of PCIe or xGMI.
inline bool has_host_atomics(int /*device*/) { return true; }

// The runtime promises neither.
inline bool orders_nic_writes(int /*device*/) { return false; }
inline bool uses_host_page_tables(int /*device*/) { return false; }

inline hipError_t allocate_pinned(void** allocation, size_t bytes) {
  return hipHostMalloc(allocation, bytes, hipHostMallocCoherent);
}

// Empty where the runtime does not know. Some values are narrower than the word.
inline std::optional<uint64_t> attribute_of(const void* address, hipPointer_attribute attribute) {
  uint64_t value = 0;
  const auto ask = [&] {
    return hipPointerGetAttribute(&value, attribute, const_cast<void*>(address));
  };
  return keeping_last_error(ask) == hipSuccess ? std::optional(value) : std::nullopt;
}

inline MemoryKind kind_of(const void* address, hipPointerAttribute_t& attributes) {
  const auto ask = [&] { return hipPointerGetAttributes(&attributes, address); };
  if (address == nullptr || keeping_last_error(ask, success_keeps_last_error) != hipSuccess) {
    return MemoryKind::pageable;
  }
#if HIP_VERSION_MAJOR >= 6
  const hipMemoryType type = attributes.type;
#else
  const hipMemoryType type = attributes.memoryType;
#endif
  if (attributes.isManaged != 0 || type == hipMemoryTypeDevice) return MemoryKind::gpu;
  const bool is_pinned = type == hipMemoryTypeHost && attributes.devicePointer == address;
  return is_pinned ? MemoryKind::pinned : MemoryKind::pageable;
}

inline MemoryKind kind_of(const void* address) {
  hipPointerAttribute_t attributes{};
  return kind_of(address, attributes);
}

inline uint64_t allocation_id(const void* address) {
  const std::optional<uint64_t> id = attribute_of(address, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
  return id ? *id + 1 : 0;
}

// Older runtimes cannot tell pools and mapped ranges from plain memory. Their export fails then.
inline GpuAllocation inspect(const void* address) {
  GpuAllocation found;
  hipPointerAttribute_t attributes{};
  if (kind_of(address, attributes) != MemoryKind::gpu) return found;
  found.gpu = &sharing_of(attributes.device < 0 ? 0 : attributes.device);
  found.id = allocation_id(address);
  // The flag of uncached memory includes this one.
  found.coherent = (attributes.allocationFlags & hipDeviceMallocFinegrained) != 0;
  if (attributes.isManaged != 0) {
    found.kind = GpuAllocation::managed;
  } else if (attribute_of(address, HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE).value_or(0) != 0) {
    found.kind = GpuAllocation::stream_ordered;
  } else if (attribute_of(address, HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE) == 0U) {
    found.kind = GpuAllocation::vmm;
  } else {
    void* base = nullptr;
    const hipError_t error = keeping_last_error(
        [&] { return hipMemGetAddressRange(&base, &found.bytes, const_cast<void*>(address)); });
    found.base = static_cast<char*>(base);
    found.kind = error == hipSuccess && found.id != 0 ? GpuAllocation::plain : GpuAllocation::other;
  }
  return found;
}

// A dma-buf for a range of GPU memory, with which a NIC needs no peer-memory module.
// HIP has a call for it only from version 7. The HSA runtime below it has had one for longer.
inline int export_dma_buf(Gpu& /*gpu*/, void* start, size_t bytes, uint64_t& offset) {
  using Export = int (*)(const void*, size_t, int*, uint64_t*);
  static const auto call = []() -> Export {
    void* hsa = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (hsa == nullptr) return nullptr;
    return reinterpret_cast<Export>(dlsym(hsa, "hsa_amd_portable_export_dmabuf"));
  }();
  int descriptor = -1;
  return call != nullptr && call(start, bytes, &descriptor, &offset) == 0 ? descriptor : -1;
}

#else

inline constexpr const char* architectures_option = "GSHMEM_CUDA_ARCHITECTURES";

inline std::string runtime() {
  return concat("CUDA ", CUDART_VERSION / 1000, '.', CUDART_VERSION % 1000 / 10);
}

inline std::string architecture(const cudaDeviceProp& properties) {
  return concat(properties.major, properties.minor);
}

// The runtime may compile PTX, and says so itself if it cannot.
inline bool may_have_code(const std::string& /*wanted*/, const std::string& /*built*/) {
  return true;
}

inline cudaError_t describe(int device, cudaDeviceProp& properties, GpuUuid& uuid) {
  const cudaError_t error = cudaGetDeviceProperties(&properties, device);
  std::memcpy(uuid.data(), properties.uuid.bytes, uuid.size());
  return error;
}

inline cudaError_t allocate_coherent(void** allocation, size_t bytes) {
  return cudaMalloc(allocation, bytes);
}

// 0 if the runtime cannot tell.
inline int attribute_of(int device, cudaDeviceAttr attribute) {
  int value = 0;
  return cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess ? value : 0;
}

inline bool has_host_atomics(int device) {
  return attribute_of(device, cudaDevAttrHostNativeAtomicSupported) != 0;
}

inline bool orders_nic_writes(int device) {
  return attribute_of(device, cudaDevAttrGPUDirectRDMAWritesOrdering) >=
         cudaGPUDirectRDMAWritesOrderingOwner;
}

inline bool uses_host_page_tables(int device) {
  return attribute_of(device, cudaDevAttrPageableMemoryAccessUsesHostPageTables) != 0;
}

inline cudaError_t allocate_pinned(void** allocation, size_t bytes) {
  return cudaMallocHost(allocation, bytes);
}

// This call needs no current context, and gives zeros for an address that it does not know.
template <size_t count>
bool query(const void* address, std::array<CUpointer_attribute, count> attributes,
           std::array<void*, count> values) {
  return GSHMEM_CU(cuPointerGetAttributes, count, attributes.data(), values.data(),
                   reinterpret_cast<CUdeviceptr>(address)) == cudaSuccess;
}

inline MemoryKind kind_of(const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  CUcontext owner = nullptr;
  query<3>(address,
           {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_CONTEXT},
           {&type, &managed, &owner});
  if (type == CU_MEMORYTYPE_DEVICE || managed != 0) return MemoryKind::gpu;
  if (type != CU_MEMORYTYPE_HOST) return MemoryKind::pageable;
  // The address that kernels have for it is that of a context.
  void* for_kernels = nullptr;
  (void)in_context(owner != nullptr ? owner : current_context(), [&] {
    query<1>(address, {CU_POINTER_ATTRIBUTE_DEVICE_POINTER}, {&for_kernels});
    return cudaSuccess;
  });
  return for_kernels == address ? MemoryKind::pinned : MemoryKind::pageable;
}

inline uint64_t allocation_id(const void* address) {
  unsigned long long id = 0;
  return query<1>(address, {CU_POINTER_ATTRIBUTE_BUFFER_ID}, {&id}) ? id : 0;
}

inline bool is_mapped_range(const void* address) {
  CUmemGenericAllocationHandle memory = 0;
  return GSHMEM_CU(cuMemRetainAllocationHandle, &memory, const_cast<void*>(address)) ==
             cudaSuccess &&
         GSHMEM_CU(cuMemRelease, memory) == cudaSuccess;
}

inline GpuAllocation inspect(const void* address) {
  GpuAllocation found;
  unsigned type = 0;
  unsigned managed = 0;
  unsigned exportable = 0;
  int device = 0;
  CUmemoryPool pool = nullptr;
  const bool known = query<8>(
      address,
      {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
       CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
       CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
       CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_BUFFER_ID},
      {&type, &managed, &exportable, &device, &pool, &found.base, &found.bytes, &found.id});
  if (!known || (type != CU_MEMORYTYPE_DEVICE && managed == 0)) return {};
  found.gpu = &sharing_of(device < 0 ? 0 : device);
  found.kind = managed != 0               ? GpuAllocation::managed
               : pool != nullptr          ? GpuAllocation::stream_ordered
               : exportable != 0          ? GpuAllocation::plain
               : is_mapped_range(address) ? GpuAllocation::vmm
                                          : GpuAllocation::other;
  return found;
}

inline int export_dma_buf(Gpu& gpu, void* start, size_t bytes, uint64_t& offset) {
  // It takes whole pages of the host's size.
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<CUdeviceptr>(start);
  offset = address % page;
  const size_t length = detail::round_up(offset + bytes, page);
  int descriptor = -1;
  const cudaError_t error = gpu.run([&] {
    return GSHMEM_CU(cuMemGetHandleForAddressRange, &descriptor, address - offset, length,
                     CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
  });
  return error == cudaSuccess ? descriptor : -1;
}

#endif

}  // namespace gshmem::impl::vendor
