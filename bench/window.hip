// The same puts into a heap and into a window, alternately, from the host, a kernel and a stream.
// Run it on 2 PEs: PE 0 sends, and PE 1 checks what arrives.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <gshmem/device.hpp>
#include <gshmem/gshmem.hpp>
#include <gshmem/hip_runtime.hpp>
#include <vector>

namespace {

constexpr size_t words = size_t{8} << 20;
constexpr int blocks = 32;
constexpr int scalars = 100000;

__global__ void put_scalars(gshmem::DeviceContext ctx, uint64_t* dest, uint64_t value) {
  for (int i = 0; i < scalars; ++i) ctx.p(dest + i % 64, value, 1);
}

__global__ void put_blocks(gshmem::DeviceContext ctx, uint64_t* dest, const uint64_t* source) {
  const size_t first = blockIdx.x * (words / blocks);
  ctx.put(gshmem::Block{}, dest + first, source + first, words / blocks, 1);
}

struct Side {
  uint64_t* data;
  gshmem::DeviceContext device;
};

// `send` leaves `value` in the first `count` words of PE 1. Prints the median time of one of
// `calls`.
template <class Send>
void compare(const gshmem::Job& job, const char* name, const std::array<Side, 2>& sides,
             size_t count, int calls, Send send) {
  std::array<std::vector<double>, 2> times;
  for (uint64_t value = 1; value <= 18; ++value) {
    const Side& side = sides[value % 2];
    std::vector<uint64_t> data(count, job.my_pe() == 0 ? value : 0);
    job.copy(side.data, data.data(), count);
    job.world().barrier();
    const auto begin = std::chrono::steady_clock::now();
    if (job.my_pe() == 0) send(side, value);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - begin;
    times[value % 2].push_back(time.count() / calls);
    job.world().barrier();
    job.copy(data.data(), side.data, count);
    if (static_cast<size_t>(std::count(data.begin(), data.end(), value)) != count) {
      throw std::runtime_error(std::string(name) + ": wrong data");
    }
  }
  for (auto& each : times) std::sort(each.begin(), each.end());
  if (job.my_pe() == 0) std::printf("%-32s %12.1f %12.1f\n", name, times[0][4], times[1][4]);
}

void compare_on_host(const gshmem::Job& job) {
  gshmem::Buffer<uint64_t> heap(job, words);
  std::vector<uint64_t> own(words);
  const gshmem::Window<uint64_t> window(job, own.data(), words);
  const gshmem::DeviceContext none{};
  const std::array<Side, 2> sides{{{heap.data(), none}, {own.data(), none}}};
  gshmem_ctx_t ctx = job.context();
  const auto put_words = [&](const Side& side, uint64_t value) {
    for (int i = 0; i < scalars; ++i) gshmem_put(ctx, side.data + i % 64, &value, sizeof value, 1);
  };
  const std::array<Side, 2> middles{{{&heap[words / 2], none}, {&own[words / 2], none}}};
  compare(job, "host, 8 B", middles, 64, scalars, put_words);
  // A large block from malloc starts just after a page boundary.
  compare(job, "host, 8 B, to a ragged end", sides, 64, scalars, put_words);
  compare(job, "host, 64 MiB", sides, words, 1,
          [&](const Side& side, uint64_t) { job.context().put(side.data, side.data, words, 1); });
}

void compare_on_gpu(const gshmem::Job& job) {
  job.gpu_select(GSHMEM_GPU_BY_LOCAL_RANK);
  gshmem::Buffer<uint64_t> heap(job, words, gshmem::Space::gpu);
  void* memory = nullptr;
  if (hipMalloc(&memory, words * sizeof(uint64_t)) != hipSuccess) throw std::bad_alloc();
  const std::unique_ptr<void, hipError_t (*)(void*)> own(memory, hipFree);
  const gshmem::Window<uint64_t> window(job, static_cast<uint64_t*>(memory), words);
  const gshmem::DeviceWindow device = gshmem::device_window(job.context(), window);
  const std::array<Side, 2> sides{
      {{heap.data(), gshmem::device_context(job.context().handle())},
       {window.at(0), static_cast<const gshmem::DeviceContext&>(device)}}};
  const gshmem::Stream stream(job);
  const auto timed = [&](const char* name, size_t count, int calls, auto enqueue) {
    compare(job, name, sides, count, calls, [&](const Side& side, uint64_t value) {
      enqueue(side, value);
      job.stream_synchronize(stream);
    });
  };
  timed("kernel, 8 B", 64, scalars, [&](const Side& side, uint64_t value) {
    gshmem::launch(put_scalars, 1, 1, 0, stream, side.device, side.data, value);
  });
  timed("kernel, 64 MiB by 32 blocks", words, 1, [&](const Side& side, uint64_t) {
    gshmem::launch(put_blocks, blocks, 256, 0, stream, side.device, side.data, side.data);
  });
  timed("stream, 64 MiB", words, 1, [&](const Side& side, uint64_t) {
    gshmem::check(gshmem_put_on_stream(job.context(), side.data, side.data, words * 8, 1, stream));
  });
}

}  // namespace

int main() try {
  const gshmem::Job job;
  if (job.n_pes() != 2) throw std::runtime_error("run this on 2 PEs");
  if (job.my_pe() == 0) std::printf("%-32s %12s %12s\n", "ns for a put from", "heap", "window");
  compare_on_host(job);
  compare_on_gpu(job);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
