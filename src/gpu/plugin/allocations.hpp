// Asking each vendor's runtime about the allocation around an address.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

#if defined(__HIP__)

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

#else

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

#endif

}  // namespace gshmem::impl::vendor
