// What it costs to give every PE the addresses of the others' GPU buffers: with
// gshmem_ipc_exchange, and by hand with MPI_Allgather and the driver's IPC calls.
//
//   mpirun -n 4 exchange-bench-cuda
//
// The methods alternate. A figure is the median over the trials of the slowest PE's time. After
// each trial, a word that is new in it is read through every address.
#include <gshmem_mpi.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <gshmem/error.hpp>
#include <gshmem/hip_runtime.hpp>
#include <vector>

namespace {

constexpr size_t buffer_bytes = size_t{4} << 20;
constexpr int trials = 15;

int me = 0;
int n_pes = 0;

void must(hipError_t error) {
  if (error != hipSuccess) throw std::runtime_error(hipGetErrorString(error));
}

// A trial's new allocations, and every PE's addresses as a way has found them.
class Buffers {
 public:
  explicit Buffers(size_t count) : mine(count), bytes(count, buffer_bytes), all(count * n_pes) {
    static uint64_t made = 0;
    trial_ = ++made;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t word = stamp(me * count + i);
      must(hipMalloc(&mine[i], buffer_bytes));
      must(hipMemcpy(mine[i], &word, sizeof word, hipMemcpyHostToDevice));
    }
    must(hipDeviceSynchronize());
  }

  void verify() const {
    for (size_t at = 0; at < all.size(); ++at) {
      uint64_t word = 0;
      must(hipMemcpy(&word, all[at], sizeof word, hipMemcpyDefault));
      if (word != stamp(at)) throw std::runtime_error("an address leads to wrong data");
    }
  }

  void free() const {
    MPI_Barrier(MPI_COMM_WORLD);
    for (void* buffer : mine) must(hipFree(buffer));
  }

  std::vector<void*> mine;
  std::vector<size_t> bytes;
  std::vector<void*> all;

 private:
  [[nodiscard]] uint64_t stamp(size_t at) const { return trial_ << 32 | at; }

  uint64_t trial_;
};

struct WithGshmem {
  void exchange(Buffers& buffers) const {
    gshmem::check(gshmem_ipc_exchange(team, buffers.mine.data(), buffers.bytes.data(),
                                      buffers.mine.size(), buffers.all.data()));
  }
  void close(Buffers& /*buffers*/) const { gshmem::check(gshmem_ipc_forget(team)); }

  gshmem_team_t team;
};

// With `caches`, a mapping stays open for as long as its handle stays the same.
struct ByHand {
  void exchange(Buffers& buffers) {
    const size_t count = buffers.mine.size();
    sent.resize(count);
    received.resize(buffers.all.size());
    for (size_t i = 0; i < count; ++i) must(hipIpcGetMemHandle(&sent[i], buffers.mine[i]));
    const auto bytes = static_cast<int>(count * sizeof sent[0]);
    MPI_Allgather(sent.data(), bytes, MPI_BYTE, received.data(), bytes, MPI_BYTE, MPI_COMM_WORLD);
    for (size_t at = 0; at < received.size(); ++at) {
      if (is_mine(buffers, at)) {
        buffers.all[at] = buffers.mine[at - me * count];
        continue;
      }
      if (!open.empty()) {
        if (caches && std::memcmp(&open[at], &received[at], sizeof open[at]) == 0) continue;
        must(hipIpcCloseMemHandle(buffers.all[at]));
      }
      must(hipIpcOpenMemHandle(&buffers.all[at], received[at], hipIpcMemLazyEnablePeerAccess));
    }
    open.swap(received);
  }

  void close(Buffers& buffers) {
    for (size_t at = 0; at < buffers.all.size(); ++at) {
      if (!is_mine(buffers, at)) must(hipIpcCloseMemHandle(buffers.all[at]));
    }
    open.clear();
  }

  static bool is_mine(const Buffers& buffers, size_t at) {
    return at - me * buffers.mine.size() < buffers.mine.size();
  }

  bool caches;
  std::vector<hipIpcMemHandle_t> sent = {}, received = {}, open = {};
};

struct Times {
  std::vector<double> first, repeated;
};

template <class Way>
double microseconds_each(Way& way, Buffers& buffers, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) way.exchange(buffers);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  double slowest = time.count() / calls;
  MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  buffers.verify();
  return slowest;
}

template <class Way>
void run_trial(Way way, size_t count, int repeats, Times& times) {
  Buffers buffers(count);
  times.first.push_back(microseconds_each(way, buffers, 1));
  times.repeated.push_back(microseconds_each(way, buffers, repeats));
  way.close(buffers);
  buffers.free();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void compare(gshmem_team_t team, size_t count) {
  Times ours;
  Times cached;
  Times plain;
  for (int trial = 0; trial < trials; ++trial) {
    run_trial(WithGshmem{team}, count, 2000, ours);
    run_trial(ByHand{true}, count, 2000, cached);
    run_trial(ByHand{false}, count, 3, plain);
  }
  const auto print = [&](const char* way, const Times& times) {
    if (me != 0) return;
    std::printf("%7zu  %-28s %10.1f %12.2f\n", count, way, median(times.first),
                median(times.repeated));
  };
  print("gshmem_ipc_exchange", ours);
  print("by hand, mappings cached", cached);
  print("by hand, reopened each time", plain);
}

void run() {
  gshmem_job_t job = nullptr;
  gshmem::check(gshmem_init_mpi(MPI_COMM_WORLD, nullptr, &job));
  if (gshmem_team_n_pes(gshmem_shared_team(job)) != n_pes) {
    throw std::runtime_error("the PEs must be on one node");
  }
  int device = 0;
  hipDeviceProp_t gpu{};
  gshmem::check(gshmem_gpu_select(job, GSHMEM_GPU_BY_LOCAL_RANK));
  gshmem::check(gshmem_gpu_device(job, &device));
  must(hipSetDevice(device));
  must(hipGetDeviceProperties(&gpu, device));
  if (me == 0) {
    std::printf("# %d PEs, %s, buffers of %zu MiB\n%7s  %-28s %10s %12s\n", n_pes, gpu.name,
                buffer_bytes >> 20, "buffers", "way", "first, us", "repeated, us");
  }
  for (const size_t count : {1, 2, 8}) compare(gshmem_world(job), count);
  gshmem::check(gshmem_finalize(job));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n_pes);
  try {
    run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "PE %d: %s\n", me, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
