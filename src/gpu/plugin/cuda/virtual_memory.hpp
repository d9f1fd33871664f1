// Virtual memory management on CUDA.
#pragma once

#include <memory>

#include "gpu/driver.hpp"
#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

class CudaVirtualMemory final : public VirtualMemory {
 public:
  explicit CudaVirtualMemory(Gpu& gpu) : gpu_(gpu) {
    kind_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind_.requestedHandleTypes = by_descriptor;
    kind_.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    kind_.location.id = gpu.number();
    if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) ||
        !has(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)) {
      fail(GSHMEM_ERR_UNSUPPORTED, "the GPU has no virtual memory management");
    }
    // Without this flag no NIC could register the memory.
    kind_.allocFlags.gpuDirectRDMACapable =
        has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
    check(GSHMEM_CU(cuMemGetAllocationGranularity, &granule_, &kind_,
                    CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
          "query the GPU");
  }

  [[nodiscard]] size_t granule() const override { return granule_; }

  char* reserve(size_t bytes, size_t alignment) override {
    CUdeviceptr start = 0;
    check(gpu_.run([&] { return GSHMEM_CU(cuMemAddressReserve, &start, bytes, alignment, 0, 0); }),
          "reserve GPU addresses");
    return reinterpret_cast<char*>(start);
  }

  void unreserve(char* start, size_t bytes) noexcept override {
    (void)gpu_.run([&] { return GSHMEM_CU(cuMemAddressFree, on_gpu(start), bytes); });
  }

  Descriptor create(char* start, size_t bytes) override {
    Handle memory = 0;
    const cudaError_t created =
        gpu_.run([&] { return GSHMEM_CU(cuMemCreate, &memory, bytes, &kind_, 0); });
    if (created == cudaErrorMemoryAllocation) fail_short_of_memory(gpu_, bytes);
    check(created, "allocate GPU memory");
    const Reference reference{gpu_, memory};
    int descriptor = -1;
    check(gpu_.run([&] {
      return GSHMEM_CU(cuMemExportToShareableHandle, &descriptor, memory, by_descriptor, 0);
    }),
          "share GPU memory (see ulimit -n)");
    Descriptor owned(descriptor);
    back(start, bytes, memory);
    return owned;
  }

  void map(char* start, size_t bytes, int descriptor) override {
    Handle memory = 0;
    auto* const shared = reinterpret_cast<void*>(static_cast<uintptr_t>(descriptor));
    check(gpu_.run([&] {
      return GSHMEM_CU(cuMemImportFromShareableHandle, &memory, shared, by_descriptor);
    }),
          "map another PE's GPU memory");
    const Reference reference{gpu_, memory};
    back(start, bytes, memory);
  }

  void unmap(char* start, size_t bytes) noexcept override {
    (void)gpu_.run([&] { return GSHMEM_CU(cuMemUnmap, on_gpu(start), bytes); });
  }

 private:
  using Handle = CUmemGenericAllocationHandle;
  static constexpr auto by_descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

  // A mapping keeps the memory once this has gone.
  struct Reference {
    ~Reference() {
      (void)gpu.run([&] { return GSHMEM_CU(cuMemRelease, memory); });
    }

    Gpu& gpu;
    Handle memory;
  };

  static CUdeviceptr on_gpu(char* address) { return reinterpret_cast<CUdeviceptr>(address); }

  [[nodiscard]] bool has(CUdevice_attribute attribute) const {
    int value = 0;
    return GSHMEM_CU(cuDeviceGetAttribute, &value, attribute, gpu_.number()) == cudaSuccess &&
           value != 0;
  }

  void back(char* start, size_t bytes, Handle memory) {
    check(gpu_.run([&] { return GSHMEM_CU(cuMemMap, on_gpu(start), bytes, 0, memory, 0); }),
          "map GPU memory");
    const CUmemAccessDesc access{kind_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const cudaError_t granted =
        gpu_.run([&] { return GSHMEM_CU(cuMemSetAccess, on_gpu(start), bytes, &access, 1); });
    if (granted != cudaSuccess) unmap(start, bytes);
    check(granted, "give this GPU access to mapped memory");
  }

  Gpu& gpu_;
  CUmemAllocationProp kind_{};
  size_t granule_ = 0;
};

// Null where the driver or the GPU lacks it.
inline std::unique_ptr<VirtualMemory> open_virtual_memory(Gpu& gpu) {
  std::unique_ptr<VirtualMemory> memory;
  attempt([&] { memory = std::make_unique<CudaVirtualMemory>(gpu); });
  return memory;
}

}  // namespace gshmem::impl::vendor
