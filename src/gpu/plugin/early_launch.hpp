// From Hopper on, a kernel can be set up while the one before it on its stream is still ending.
// That hides much of the gap between small stream calls.
#pragma once

#include <gshmem/detail/compiler.hpp>
#include <gshmem/hip_runtime.hpp>

namespace gshmem::impl::early_launch {

#if !defined(__HIP__) && CUDART_VERSION >= 12030

// The kernel's code must hold the wait, and older drivers cannot capture such a launch.
inline bool is_possible(const cudaFuncAttributes& kernel) {
  int driver = 0;
  return kernel.ptxVersion >= 90 && cudaDriverGetVersion(&driver) == cudaSuccess && driver >= 12030;
}

// The kernel starts with this.
GSHMEM_DEVICE void wait_for_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline cudaError_t launch(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                          cudaStream_t stream) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, 0, stream, &early, 1};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

#else

inline bool is_possible(const hipFuncAttributes& /*kernel*/) { return false; }
GSHMEM_DEVICE void wait_for_earlier_work() {}
inline hipError_t launch(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                         hipStream_t stream) {
  return hipLaunchKernel(kernel, blocks, threads, arguments, 0, stream);
}

#endif

}  // namespace gshmem::impl::early_launch
