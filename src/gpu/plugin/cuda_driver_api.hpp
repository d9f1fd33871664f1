// CUDA's driver API, looked up at run time so that the plugin loads on a machine without a driver:
//
//   check(GSHMEM_CU(cuMemCreate, &handle, bytes, &kind, 0), "allocate GPU memory");
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

namespace gshmem::impl {

inline void* find_cuda_driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr ? dlsym(driver, name) : nullptr;
}

}  // namespace gshmem::impl

// The name after cuda.h has added a suffix such as _v2.
#define GSHMEM_CU_SYMBOL(name) #name

// Gives a cudaError_t: the runtime and the driver number their errors alike.
#define GSHMEM_CU(name, ...)                                                                  \
  [&] {                                                                                       \
    static const auto function =                                                              \
        reinterpret_cast<decltype(&name)>(find_cuda_driver_function(GSHMEM_CU_SYMBOL(name))); \
    if (runtime_is_exiting) return cudaErrorCudartUnloading;                                  \
    return function != nullptr ? static_cast<cudaError_t>(function(__VA_ARGS__))              \
                               : cudaErrorNotSupported;                                       \
  }()
