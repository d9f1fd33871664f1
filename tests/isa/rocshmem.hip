// The calls of the rocSHMEM layer that order memory by themselves: see one_sided.hip.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

extern "C" {

__global__ void put_and_flag(char* dest, const char* source, size_t bytes, long* flag, int pe) {
  rocshmem_putmem_nbi_wg(dest, source, bytes, pe);
  if (threadIdx.x != 0) return;
  rocshmem_fence();
  rocshmem_long_p(flag, 1, pe);
}

__global__ void system_fence(long* flag) {
  rocshmem_threadfence_system();
  *flag = 1;
}
}
