// What gpu.f90 needs of the GPU's runtime, for hipcc and nvcc. Nothing here communicates.
#include <cstdio>
#include <cstdlib>
#include <gshmem/hip_runtime.hpp>

namespace {

constexpr int threads = 256;

// A block for each row of `nx` cells.
__global__ void relax(int nx, double rate, double* next, const double* old) {
  const ptrdiff_t y = nx + 2;
  const ptrdiff_t z = y * (gridDim.x + 2);
  const ptrdiff_t row = (blockIdx.x + 1) * y + (blockIdx.y + 1) * z;
  for (ptrdiff_t at = row + 1 + threadIdx.x; at <= row + nx; at += threads) {
    next[at] = old[at] + rate * (old[at - 1] + old[at + 1] + old[at - y] + old[at + y] +
                                 old[at - z] + old[at + z] - 6 * old[at]);
  }
}

void check(hipError_t error) {
  if (error == hipSuccess) return;
  (void)std::fprintf(stderr, "stencil: %s\n", hipGetErrorString(error));
  std::exit(EXIT_FAILURE);
}

}  // namespace

extern "C" void* allocate_on_gpu(size_t count) {
  void* memory = nullptr;
  check(hipMalloc(&memory, count * sizeof(double)));
  return memory;
}

extern "C" void enqueue_relax(hipStream_t stream, const int* n, double rate, double* next,
                              const double* old) {
  relax<<<dim3(n[1], n[2]), threads, 0, stream>>>(n[0], rate, next, old);
  check(hipGetLastError());
}
