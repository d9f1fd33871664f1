// Virtual memory management on ROCm 7, and dma-bufs for a NIC.
//
// HIP maps the memory, so that the application can pass it to HIP's calls. The HSA runtime does the
// two steps that HIP 7.2 gets wrong: hipMemCreate() gives coarse-grained memory whatever the type,
// and hipMemSetAccess() refuses most mappings unless all in a reservation have one size.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "gpu/driver.hpp"
#include "gpu/plugin/hip/memory.hpp"

namespace gshmem::impl::vendor {

#if HIP_VERSION_MAJOR >= 7

// Distributions pair HIP with HSA headers that are older than these.
namespace vmem {

using Handle = uint64_t;
struct Access {
  hsa_access_permission_t permission;
  hsa_agent_t agent;
};
constexpr int pinned_type = 1;

// NOLINTBEGIN(readability-identifier-naming)
hsa_status_t hsa_amd_vmem_handle_create(hsa_amd_memory_pool_t, size_t, int, uint64_t, Handle*);
hsa_status_t hsa_amd_vmem_handle_release(Handle);
hsa_status_t hsa_amd_vmem_export_shareable_handle(int*, Handle, uint64_t);
hsa_status_t hsa_amd_vmem_retain_alloc_handle(Handle*, void*);
hsa_status_t hsa_amd_vmem_set_access(void*, size_t, const Access*, size_t);
// NOLINTEND(readability-identifier-naming)

// Exports a handle and releases it. The descriptor then keeps the memory.
inline hsa_status_t trade_for_descriptor(Handle memory, int& descriptor) {
  const hsa_status_t status =
      GSHMEM_HSA(hsa_amd_vmem_export_shareable_handle)(&descriptor, memory, 0);
  (void)GSHMEM_HSA(hsa_amd_vmem_handle_release)(memory);
  return status;
}

inline Descriptor create(Gpu& gpu, hsa_amd_memory_pool_t pool, size_t bytes) {
  Handle memory = 0;
  const hsa_status_t created =
      GSHMEM_HSA(hsa_amd_vmem_handle_create)(pool, bytes, pinned_type, 0, &memory);
  if (created == HSA_STATUS_ERROR_OUT_OF_RESOURCES ||
      created == HSA_STATUS_ERROR_INVALID_ALLOCATION) {
    fail_short_of_memory(gpu, bytes);
  }
  hsa::check(created, "allocate GPU memory");
  int descriptor = -1;
  hsa::check(trade_for_descriptor(memory, descriptor), "share GPU memory (see ulimit -n)");
  return Descriptor(descriptor);
}

inline hsa_status_t grant_access(hsa_agent_t agent, void* start, size_t bytes) {
  const Access access{HSA_ACCESS_PERMISSION_RW, agent};
  return GSHMEM_HSA(hsa_amd_vmem_set_access)(start, bytes, &access, 1);
}

// -1 unless the address lies in a mapping.
inline int export_mapping(void* address, uint64_t& offset) {
  void* base = nullptr;
  size_t bytes = 0;
  Handle memory = 0;
  int descriptor = -1;
  if (keeping_last_error([&] { return hipMemGetAddressRange(&base, &bytes, address); }) !=
          hipSuccess ||
      GSHMEM_HSA(hsa_amd_vmem_retain_alloc_handle)(&memory, base) != HSA_STATUS_SUCCESS) {
    return -1;
  }
  offset = detail::address_of(address) - detail::address_of(base);
  return trade_for_descriptor(memory, descriptor) == HSA_STATUS_SUCCESS ? descriptor : -1;
}

}  // namespace vmem

class HipVirtualMemory final : public VirtualMemory {
 public:
  HipVirtualMemory(Gpu& gpu, hsa_amd_memory_pool_t pool) : gpu_(gpu), pool_(pool) {}

  [[nodiscard]] size_t granule() const override { return size_t{2} << 20; }

  // HIP ignores the alignment, but the layer below it aligns large ranges to a granule.
  char* reserve(size_t bytes, size_t alignment) override {
    void* start = nullptr;
    check(gpu_.run([&] { return hipMemAddressReserve(&start, bytes, alignment, nullptr, 0); }),
          "reserve GPU addresses");
    if (detail::address_of(start) % alignment == 0) return static_cast<char*>(start);
    unreserve(static_cast<char*>(start), bytes);
    fail(GSHMEM_ERR_GPU, "cannot reserve aligned GPU addresses");
  }

  void unreserve(char* start, size_t bytes) noexcept override {
    (void)gpu_.run([&] { return hipMemAddressFree(start, bytes); });
  }

  Descriptor create(char* start, size_t bytes) override {
    Descriptor memory = vmem::create(gpu_, pool_, bytes);
    map(start, bytes, memory.get());
    return memory;
  }

  void map(char* start, size_t bytes, int descriptor) override {
    // HIP 7.0 takes the descriptor's address, and later versions its value.
    void* shared = version_ < 70'100'000
                       ? &descriptor
                       : reinterpret_cast<void*>(static_cast<intptr_t>(descriptor));
    const auto import_and_map = [&] {
      hipMemGenericAllocationHandle_t memory{};
      hipError_t error =
          hipMemImportFromShareableHandle(&memory, shared, hipMemHandleTypePosixFileDescriptor);
      if (error != hipSuccess) return error;
      error = hipMemMap(start, bytes, 0, memory, 0);
      (void)hipMemRelease(memory);
      return error;
    };
    check(gpu_.run(import_and_map), "map GPU memory");
    const hsa_status_t granted = vmem::grant_access(hsa::agent_of(gpu_), start, bytes);
    if (granted != HSA_STATUS_SUCCESS) unmap(start, bytes);
    hsa::check(granted, "give this GPU access to mapped memory");
  }

  void unmap(char* start, size_t bytes) noexcept override {
    finish_urgent_work();
    if (gpu_.run([&] { return hipMemUnmap(start, bytes); }) != hipSuccess) return;
    // ROCm 7.2 leaves a mapping for the CPU there, which would keep the memory from being freed.
    constexpr int unbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    (void)mmap(start, bytes, PROT_NONE, unbacked, -1, 0);
  }

 private:
  Gpu& gpu_;
  hsa_amd_memory_pool_t pool_;
  int version_ = runtime_version();
};

// Null unless the GPU has a pool of uncached memory, and its driver can map a granule of that.
inline std::unique_ptr<VirtualMemory> open_virtual_memory(Gpu& gpu) {
  const auto pool = hsa::pool_of(hsa::agent_of(gpu), hsa::extended_fine);
  if (!pool) return nullptr;
  auto memory = std::make_unique<HipVirtualMemory>(gpu, *pool);
  const size_t granule = memory->granule();
  char* start = nullptr;
  const Outcome failure = attempt([&] {
    start = memory->reserve(granule, granule);
    memory->create(start, granule);
    memory->unmap(start, granule);
  });
  if (start != nullptr) memory->unreserve(start, granule);
  return failure ? nullptr : std::move(memory);
}

#else

// Earlier versions do not free all that is unmapped.
inline std::unique_ptr<VirtualMemory> open_virtual_memory(Gpu& /*gpu*/) { return nullptr; }

#endif

// With a dma-buf a NIC needs no peer-memory module. HIP has a call for it only from version 7.
inline int export_dma_buf(Gpu& /*gpu*/, void* start, size_t bytes, uint64_t& offset) {
  using Export = hsa_status_t(const void*, size_t, int*, uint64_t*);
  static Export* const call = hsa::find<Export>("hsa_amd_portable_export_dmabuf");
  int descriptor = -1;
  if (call != nullptr &&
      call(DirectMemory::origin_of(start), bytes, &descriptor, &offset) == HSA_STATUS_SUCCESS) {
    return descriptor;
  }
#if HIP_VERSION_MAJOR >= 7
  return vmem::export_mapping(start, offset);
#else
  return -1;
#endif
}

}  // namespace gshmem::impl::vendor
