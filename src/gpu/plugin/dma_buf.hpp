// A dma-buf for a range of GPU memory, with which a NIC needs no peer-memory module.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

#if defined(__HIP__)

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
