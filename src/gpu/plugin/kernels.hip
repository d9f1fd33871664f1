// These kernels have launch bounds and no caller, so they can spend registers on speed.
#define GSHMEM_COPY_DEPTH 8
#define GSHMEM_REDUCE_DEPTH 4

#include <algorithm>

#include "gpu/plugin/early_launch.hpp"
#include "gpu/plugin/kernels.hpp"

namespace gshmem::impl {
namespace {

constexpr unsigned wide_threads = 256;
constexpr unsigned narrow_threads = 512;
constexpr int no_team = -1;  // in place of its size: the kernel does nothing

// A one-dimensional grid, of which only each block can synchronize. Kernel boundaries order its
// tasks.
struct Grid : Block {
  [[nodiscard]] GSHMEM_DEVICE static unsigned rank() {
    return blockIdx.x * blockDim.x + threadIdx.x;
  }
  [[nodiscard]] GSHMEM_DEVICE static unsigned size() { return gridDim.x * blockDim.x; }
};

// Two blocks of a task that has many fit on a processor, so that one works while the other waits.
template <class Work>
__global__ void __launch_bounds__(Work::wide || has_blocks<Work> ? wide_threads : narrow_threads,
                                  has_blocks<Work> ? 2 : 1)
    run(const detail::Handle handle, const Work work) {
  if (handle.n_pes == no_team) return;
  if (!Work::wide) early_launch::wait_for_earlier_work();
  if constexpr (has_blocks<Work>) {
    work(handle, Block{}, blockIdx.x);
  } else {
    work(handle, std::conditional_t<Work::wide, Grid, Block>{});
  }
}

template <class... Works>
std::array<const void*, sizeof...(Works)> kernels_of(const std::variant<Works...>* /*task*/) {
  return {reinterpret_cast<const void*>(&run<Works>)...};
}

unsigned parts(size_t work, size_t part, size_t most) {
  return static_cast<unsigned>(std::clamp<size_t>((work + part - 1) / part, 1, most));
}

// CUDA grows all threads' stacks at the first launch that needs it, and first waits for the GPU to
// be idle. Later that would block the host behind kernels that wait for a PE.
hipError_t grow_stacks_for([[maybe_unused]] const void* kernel) {
#if defined(__HIP__)
  return hipSuccess;
#else
  hipStream_t stream = nullptr;
  if (const hipError_t error = hipStreamCreateWithFlags(&stream, hipStreamNonBlocking))
    return error;
  detail::Handle none{};
  none.n_pes = no_team;
  alignas(Task) char any_task[sizeof(Task)] = {};
  void* arguments[] = {&none, any_task};
  const hipError_t error = hipLaunchKernel(kernel, 1, 1, arguments, 0, stream);
  (void)hipStreamDestroy(stream);
  return error;
#endif
}

}  // namespace

const std::array<const void*, std::variant_size_v<Task>>& Kernels::all() {
  static const auto kernels = kernels_of(static_cast<const Task*>(nullptr));
  return kernels;
}

Kernels::Geometry Kernels::geometry(const detail::Handle& handle, const Task& task) const {
  const auto geometry_of = [&](const auto& work) -> Geometry {
    constexpr size_t pack = sizeof(detail::Pack);
    constexpr unsigned wave = 64;
    if constexpr (has_blocks<std::decay_t<decltype(work)>>) return {work.blocks(), wide_threads};
    if (work.wide) {
      return {parts(work.work(), 4 * pack * wide_threads, 16 * processors_), wide_threads};
    }
    // While it waits for the network, it may have to copy what arrives.
    if (handle.remote != 0) return {1, narrow_threads};
    return {1, wave * parts(work.work(), pack * wave, narrow_threads / wave)};
  };
  return std::visit(geometry_of, task);
}

hipError_t Kernels::load(int device) {
  hipFuncAttributes attributes{};
  std::pair<size_t, const void*> deepest{0, all().front()};
  for (const void* kernel : all()) {
    if (const hipError_t error = hipFuncGetAttributes(&attributes, kernel)) return error;
    if (attributes.localSizeBytes > deepest.first) deepest = {attributes.localSizeBytes, kernel};
  }
  if (const hipError_t error = grow_stacks_for(deepest.second)) return error;
  can_launch_early_ = early_launch::is_possible(attributes);
  return hipDeviceGetAttribute(&processors_, hipDeviceAttributeMultiprocessorCount, device);
}

hipError_t Kernels::launch(const detail::Handle& handle, const Task& task,
                           hipStream_t stream) const {
  const Geometry size = geometry(handle, task);
  const void* kernel = all()[task.index()];
  const auto launch_work = [&](const auto& work) {
    using Work = std::decay_t<decltype(work)>;
    void* arguments[] = {const_cast<detail::Handle*>(&handle), const_cast<Work*>(&work)};
    return !Work::wide && can_launch_early_
               ? early_launch::launch(kernel, size.blocks, size.threads, arguments, stream)
               : hipLaunchKernel(kernel, size.blocks, size.threads, arguments, 0, stream);
  };
  return std::visit(launch_work, task);
}

}  // namespace gshmem::impl
