// The few runtime calls in which HIP and CUDA differ by more than their names.
#pragma once

#include <cstring>
#include <gshmem/hip_runtime.hpp>
#include <string>

#include "gpu/sharing.hpp"
#include "support/text.hpp"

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

#endif

}  // namespace gshmem::impl::vendor
