// The solver of mesh_cpu.cpp on the GPU, in memory from hipMalloc. The host enqueues every sweep
// without waiting for any.
#include <gshmem/hip_runtime.hpp>
#include <memory>

#include "driver.hpp"

inline void check_gpu(hipError_t error) {
  if (error != hipSuccess) throw std::runtime_error(hipGetErrorString(error));
}

// A vector's copy on the GPU.
template <class T>
class OnGpu {
 public:
  OnGpu(const gshmem::Job& job, const std::vector<T>& values) : size_(values.size()) {
    void* memory = nullptr;
    check_gpu(hipMalloc(&memory, size_ * sizeof(T)));
    memory_.reset(memory);
    job.copy(data(), values.data(), size_);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  std::unique_ptr<void, hipError_t (*)(void*)> memory_{nullptr, hipFree};
  size_t size_;
};

namespace {

constexpr unsigned threads = 256;

__global__ void find_residuals(Sweep sweep, size_t count) {
  if (const size_t i = (blockIdx.x * threads) + threadIdx.x; i < count) sweep.find_residual(i);
}

__global__ void update(Sweep sweep, size_t count) {
  if (const size_t i = (blockIdx.x * threads) + threadIdx.x; i < count) sweep.update(i);
}

std::vector<double> solve(const gshmem::Job& job, const Mesh& mesh, Part& part) {
  job.gpu_select(GSHMEM_GPU_BY_LOCAL_RANK);
  std::vector<double> on_host(part.vertices.size());
  const OnGpu row_starts(job, part.row_starts);
  const OnGpu entries(job, part.entries);
  const OnGpu load(job, part.load), diagonal(job, part.diagonal);
  const OnGpu u(job, on_host), residual(job, on_host), change(job, on_host);
  const Sweep sweep{row_starts.data(), entries.data(),  load.data(),   diagonal.data(),
                    u.data(),          residual.data(), change.data(), momentum_for(mesh)};
  const gshmem::Stream stream(job);
  auto* const queue = static_cast<hipStream_t>(stream.handle());
  const size_t blocks = (u.size() / threads) + 1;

  const auto halo = gshmem::Halo::of_indices(job.world(), {u}, part.n_owned, part.owners.size(),
                                             part.owners.data(), part.indices.data());
  halo.reduce({diagonal}, gshmem::Op::sum, stream);
  for (int left = sweeps_for(mesh); left > 0; --left) {
    find_residuals<<<blocks, threads, 0, queue>>>(sweep, u.size());
    halo.reduce({residual}, gshmem::Op::sum, stream);
    update<<<blocks, threads, 0, queue>>>(sweep, part.n_owned);
    halo.exchange({u}, stream);
  }
  check_gpu(hipGetLastError());
  job.stream_synchronize(stream);
  job.copy(on_host.data(), u.data(), u.size());
  return on_host;
}

}  // namespace

int main(int argc, char** argv) { return run_solver(argc, argv, "GPU", solve); }
