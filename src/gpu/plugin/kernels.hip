#include <algorithm>

#include "gpu/plugin/early_launch.hpp"
#include "gpu/plugin/kernels.hpp"

namespace gshmem::impl {
namespace {

constexpr unsigned wide_threads = 256;
constexpr unsigned narrow_threads = 512;

// A one-dimensional grid, of which only each block can synchronize. Kernel boundaries order its
// tasks.
struct Grid : Block {
  [[nodiscard]] GSHMEM_DEVICE static unsigned rank() {
    return blockIdx.x * wide_threads + threadIdx.x;
  }
  [[nodiscard]] GSHMEM_DEVICE static unsigned size() { return gridDim.x * wide_threads; }
};

template <class Work>
__global__ void __launch_bounds__(Work::wide ? wide_threads : narrow_threads)
    run(const detail::Handle handle, const Work work) {
  if (!Work::wide) early_launch::wait_for_earlier_work();
  work(handle, std::conditional_t<Work::wide, Grid, Block>{});
}

template <class... Works>
hipError_t load_each(const std::variant<Works...>* /*task*/, hipFuncAttributes& attributes) {
  for (const void* kernel : {reinterpret_cast<const void*>(&run<Works>)...}) {
    const hipError_t error = hipFuncGetAttributes(&attributes, kernel);
    if (error != hipSuccess) return error;
  }
  return hipSuccess;
}

unsigned parts(size_t work, size_t part, size_t most) {
  return static_cast<unsigned>(std::clamp<size_t>((work + part - 1) / part, 1, most));
}

}  // namespace

hipError_t Kernels::load(int device) {
  hipFuncAttributes attributes{};
  const hipError_t error = load_each(static_cast<const Task*>(nullptr), attributes);
  if (error != hipSuccess) return error;
  can_launch_early_ = early_launch::is_possible(attributes);
  return hipDeviceGetAttribute(&processors_, hipDeviceAttributeMultiprocessorCount, device);
}

hipError_t Kernels::launch(const detail::Handle& handle, const Task& task,
                           hipStream_t stream) const {
  const auto launch_work = [&](const auto& work) {
    using Work = std::decay_t<decltype(work)>;
    constexpr size_t pack = sizeof(detail::Pack);
    constexpr unsigned wave = 64;
    const auto* kernel = reinterpret_cast<const void*>(&run<Work>);
    void* arguments[] = {const_cast<detail::Handle*>(&handle), const_cast<Work*>(&work)};
    if (Work::wide) {
      const unsigned blocks = parts(work.work(), 4 * pack * wide_threads, 16 * processors_);
      return hipLaunchKernel(kernel, blocks, wide_threads, arguments, 0, stream);
    }
    // While it waits for the network, it may have to copy what arrives.
    const unsigned threads = handle.remote != 0
                                 ? narrow_threads
                                 : wave * parts(work.work(), pack * wave, narrow_threads / wave);
    return can_launch_early_ ? early_launch::launch_block(kernel, threads, arguments, stream)
                             : hipLaunchKernel(kernel, 1, threads, arguments, 0, stream);
  };
  return std::visit(launch_work, task);
}

}  // namespace gshmem::impl
