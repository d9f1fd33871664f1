// Kernels that the check must refuse, each for another reason. faults.sh expects their names.
#define GSHMEM_COPY_DEPTH 32
#include <gshmem/device.hpp>

using namespace gshmem;

extern "C" {

__global__ void light_but_deep(char* dest, const char* source, size_t packs) {
  detail::copy_packs(Block{}, dest, source, packs);
}

__global__ void through_a_table(long* const* table) { *static_cast<volatile long*>(*table) = 1; }

__global__ void quiet_in_every_wave() {
  detail::release_fence();
  Block::sync();
  if (Block::rank() == 0) detail::release_fence();
}

__global__ void without_a_wait(long* flag) {
#if defined(__GFX9__)
  asm volatile("buffer_wbl2" ::: "memory");
#elif defined(__GFX12__)
  asm volatile("global_wb scope:SCOPE_SYS" ::: "memory");
#endif
  *flag = 1;
}
}
