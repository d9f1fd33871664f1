// What the proxy adds to the network: a kernel's fetch beside the host's, and the rate of a
// kernel's small and large puts. PE 0 sends to PE 1, which waits in gshmem. With
// GSHMEM_NETWORK=gda those take the NIC's queues, and a second table sets them beside the proxy.
//
//   GSHMEM_DISABLE_IPC=1 mpirun -n 2 --bind-to none proxy-bench-cuda [WORDS]
//
// WORDS is the length of a run of puts, 524288 by default. A software NIC wants fewer.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <gshmem/device.hpp>
#include <gshmem/gshmem.hpp>
#include <gshmem/hip_runtime.hpp>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

using gshmem::DeviceContext;

constexpr size_t burst = 16384;
constexpr uint64_t fetches = 2000;
constexpr unsigned threads = 256;

__global__ void fetch(DeviceContext ctx, uint64_t* word, uint64_t* sum) {
  uint64_t seen = 0;
  for (uint64_t i = 0; i < fetches; ++i)
    seen += ctx.atomic(gshmem::Thread{}, gshmem::Atomic::add, word, 1, 1);
  *sum = seen;
}

__global__ void put_words(DeviceContext ctx, uint64_t* dest, size_t words) {
  for (size_t i = threadIdx.x; i < words; i += threads) ctx.p(dest + i, i + 1, 1);
  ctx.quiet(gshmem::Block{});
}

// A word for each thread, and no quiet. `by_proxy` is what p() does in a file that leaves gda out.
__global__ void post_words(DeviceContext ctx, uint64_t* dest, size_t count, bool by_proxy) {
  namespace detail = gshmem::detail;
  const detail::TeamState* state = &detail::bit_cast<detail::Handle>(ctx).memory->state;
  for (size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += gridDim.x * threads) {
    if (by_proxy) {
      const detail::Command command{detail::Command::store, 0, sizeof *dest, 0, 1};
      detail::Ticket ticket(state, {detail::address_of(dest + i), i + 1, 0, command});
      detail::ask_host(ticket);
    } else {
      ctx.p(dest + i, i + 1, 1);
    }
  }
}

__global__ void put_all(DeviceContext ctx, uint64_t* dest, size_t words) {
  ctx.put_nbi(gshmem::Block{}, dest, dest, words, 1);
  ctx.quiet(gshmem::Block{});
}

class Bench {
 public:
  Bench(const gshmem::Job& job, gshmem::Space space, size_t words)
      : job_(job), data_(job, words, space), stream_(job), counted_(words) {
    std::iota(counted_.begin(), counted_.end(), 1);
  }

  void run(const char* name) {
    const DeviceContext ctx = gshmem::device_context(job_.context().handle());
    uint64_t* const data = data_.data();
    const size_t words = data_.size();
    const double by_host = fetch_time([&] {
      uint64_t sum = 0;
      for (uint64_t i = 0; i < fetches; ++i)
        sum += job_.context().atomic_fetch_add(data, uint64_t{1}, 1);
      return sum;
    });
    const double by_kernel = fetch_time([&] {
      uint64_t sum = 0;
      gshmem::launch(fetch, 1, 1, 0, stream_, ctx, data, data);
      job_.stream_synchronize(stream_);
      job_.copy(&sum, data, 1);
      return sum;
    });
    const auto put_time = [&](auto kernel) {
      return median_time(
          [&] {
            gshmem::launch(kernel, 1, threads, 0, stream_, ctx, data, words);
            job_.stream_synchronize(stream_);
          },
          counted_);
    };
    const double small = put_time(put_words);
    const double large = put_time(put_all);
    if (job_.my_pe() != 0) return;
    std::printf("%-8s %16.2f %18.2f %18.2f %16.2f\n", name, by_host, by_kernel, words / small,
                words * sizeof(uint64_t) / large / 1000);
  }

  // A burst fits into the deepest queue, so that the NIC's own rate does not count.
  void compare_posting(unsigned blocks) {
    const DeviceContext ctx = gshmem::device_context(job_.context().handle());
    const auto rate = [&](size_t count, bool by_proxy) {
      const auto post = [&] {
        gshmem::launch(post_words, blocks, threads, 0, stream_, ctx, data_.data(), count, by_proxy);
        job_.stream_synchronize(stream_);
      };
      return count / median_time(post, {counted_.begin(), counted_.begin() + count});
    };
    const size_t words = data_.size();
    const double rates[] = {rate(burst, false), rate(burst, true), rate(words, false),
                            rate(words, true)};
    if (job_.my_pe() != 0) return;
    std::printf("%-8u %16.2f %18.2f %18.2f %16.2f\n", blocks, rates[0], rates[1], rates[2],
                rates[3]);
  }

 private:
  template <class Fetch>
  double fetch_time(Fetch all_fetches) {
    return median_time([&] { require(all_fetches() == fetches * (fetches - 1) / 2); }, {fetches}) /
           fetches;
  }

  // In microseconds. `send` leaves `expected` at the start of PE 1's data, which was zero.
  template <class Send>
  double median_time(Send send, const std::vector<uint64_t>& expected) {
    const size_t words = data_.size();
    std::vector<double> times(7);
    for (double& time : times) {
      std::vector<uint64_t> values = job_.my_pe() == 0 ? counted_ : std::vector<uint64_t>(words);
      job_.copy(data_.data(), values.data(), words);
      job_.world().barrier();
      const auto begin = std::chrono::steady_clock::now();
      if (job_.my_pe() == 0) send();
      time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin)
                 .count();
      job_.world().barrier();
      job_.copy(values.data(), data_.data(), words);
      require(job_.my_pe() == 0 || std::equal(expected.begin(), expected.end(), values.begin()));
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

  static void require(bool holds) {
    if (!holds) throw std::runtime_error("the data is wrong");
  }

  const gshmem::Job& job_;
  gshmem::Buffer<uint64_t> data_;
  gshmem::Stream stream_;
  std::vector<uint64_t> counted_;
};

}  // namespace

int main(int argc, char** argv) try {
  const size_t words = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : size_t{1} << 19;
  if (argc > 2 || words < burst)
    throw std::runtime_error("the only argument is WORDS, 16384 or more");
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const gshmem::Job job;
  if (job.n_pes() != 2) throw std::runtime_error("run this on 2 PEs");
  job.gpu_select(GSHMEM_GPU_BY_LOCAL_RANK);
  if (job.my_pe() == 0) {
    std::printf("%-8s %16s %18s %18s %16s\n", "target", "host fetch, us", "kernel fetch, us",
                "8 B puts, M/s", "one put, GB/s");
  }
  Bench(job, gshmem::Space::pinned, words).run("pinned");
  Bench(job, gshmem::Space::gpu, words).run("gpu");

  const char* network = std::getenv("GSHMEM_NETWORK");
  if (network == nullptr || std::string_view(network) != "gda") return 0;
  if (job.my_pe() == 0) {
    std::printf("\n8 B puts that a kernel posts, M/s\n%-8s %16s %18s %18s %16s\n", "blocks",
                "burst, gda", "burst, proxy", "sustained, gda", "sustained, proxy");
  }
  Bench bench(job, gshmem::Space::gpu, words);
  for (const unsigned blocks : {1, 8, 64}) bench.compare_posting(blocks);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
