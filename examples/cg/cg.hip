// Pipelined conjugate gradients on GPUs, three ways: in one persistent kernel, on streams, and as
// replayed graphs. An iteration's sum over all PEs runs beside its halo exchange and its stencil.
// Each way runs as many iterations as the serial solve needs, and is checked against it.
//
//   gshmem-run -n 4 [--share-gpu] cg-cuda [POINTS_PER_SIDE]      or cg-hip
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <gshmem/device.hpp>
#include <gshmem/gshmem.hpp>
#include <gshmem/hip_runtime.hpp>

#include "command_line.hpp"
#include "grid.hpp"

namespace {

using gshmem::Cmp;
using gshmem::Op;
using gshmem::Signal;

void check_gpu(hipError_t error) {
  if (error != hipSuccess) throw std::runtime_error(hipGetErrorString(error));
}

// The first way, with one more block, which only sums. The blocks wait for each other, so the
// kernel must be started by gshmem::launch.
__global__ void iterate_in_kernel(gshmem::DeviceContext ctx, Strip s, Scalars* scalars,
                                  int iterations) {
  const gshmem::Block block;
  uint64_t barriers = 0;
  const auto grid_barrier = [&] {
    ctx.signal(block, &scalars->blocks_arrived, 1, Signal::add, s.me);
    return ctx.wait(block, &scalars->blocks_arrived, Cmp::ge, ++barriers * gridDim.x);
  };
  const auto exchange_halos = [&](int iteration) {
    uint64_t* arrived = &scalars->halos_arrived[iteration % 2];
    const Halo halo = s.halo(iteration, blockIdx.x == 0);
    if (blockIdx.x < 2 && s.has_pe(halo.pe)) {
      ctx.put_signal(block, halo.dest, halo.source, halo.count, arrived, 1, Signal::add, halo.pe);
    }
    return ctx.wait(block, arrived, Cmp::ge, ((iteration / 2) + 1) * s.neighbours());
  };

  const bool computes = blockIdx.x < blocks;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    if (computes) {
      if (!exchange_halos(iteration)) return;
      multiply(s, iteration);
    } else if (!ctx.reduce<Op::sum>(block, &scalars->sums->rr, &scalars->parts->rr,
                                    Scalars::doubles)) {
      return;
    }
    if (!grid_barrier()) return;
    if (computes) advance(s, *scalars, iteration);
    if (!grid_barrier()) return;
  }
}

__global__ void start_kernel(Strip s, Scalars* scalars) { start(s, *scalars); }
__global__ void multiply_kernel(Strip s, int iteration) { multiply(s, iteration); }
__global__ void advance_kernel(Strip s, Scalars* scalars, int iteration) {
  advance(s, *scalars, iteration);
}

// The second way: the kernels only compute, and stream calls communicate. The sum has its own
// stream.
class Streams {
 public:
  Streams(const gshmem::Job& job, const Strip& s, Scalars* scalars)
      : job_(job), s_(s), scalars_(scalars), main_(job), summing_(job) {
    check_gpu(hipEventCreateWithFlags(&event_, hipEventDisableTiming));
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() { (void)hipEventDestroy(event_); }

  [[nodiscard]] hipStream_t main() const { return static_cast<hipStream_t>(main_.handle()); }

  void enqueue(int iteration) const {
    const gshmem::Context& ctx = job_.context();
    auto* const summing = static_cast<hipStream_t>(summing_.handle());
    uint64_t* arrived = &scalars_->halos_arrived[iteration % 2];

    // The puts come before the fork, so that no PE is held up if a GPU runs the branches in turn.
    for (const Halo& halo : {s_.halo(iteration, true), s_.halo(iteration, false)}) {
      if (!s_.has_pe(halo.pe)) continue;
      ctx.put_signal_on_stream(halo.dest, halo.source, halo.count, arrived, 1, Signal::add, halo.pe,
                               main());
    }
    order(main(), summing);
    job_.world().reduce_on_stream(&scalars_->sums->rr, &scalars_->parts->rr, Scalars::doubles,
                                  Op::sum, summing);
    // A replayed graph waits for the same value each time, so the signal goes back to zero. The
    // next sum keeps the neighbours from adding to it before that.
    ctx.signal_wait_on_stream(arrived, Cmp::ge, s_.neighbours(), main());
    ctx.signal_on_stream(arrived, 0, Signal::set, s_.me, main());
    multiply_kernel<<<blocks, threads, 0, main()>>>(s_, iteration);
    order(summing, main());
    advance_kernel<<<blocks, threads, 0, main()>>>(s_, scalars_, iteration);
  }

  // The third way: the same calls, recorded once for even iterations and once for odd ones.
  [[nodiscard]] hipGraphExec_t capture(int iteration) const {
    hipGraph_t graph = nullptr;
    hipGraphExec_t replayable = nullptr;
    check_gpu(hipStreamBeginCapture(main(), hipStreamCaptureModeGlobal));
    enqueue(iteration);
    check_gpu(hipStreamEndCapture(main(), &graph));
    check_gpu(hipGraphInstantiate(&replayable, graph, nullptr, nullptr, 0));
    check_gpu(hipGraphDestroy(graph));
    return replayable;
  }

 private:
  void order(hipStream_t first, hipStream_t then) const {
    check_gpu(hipEventRecord(event_, first));
    check_gpu(hipStreamWaitEvent(then, event_, 0));
  }

  gshmem::Job job_;
  Strip s_;
  Scalars* scalars_;
  gshmem::Stream main_;
  gshmem::Stream summing_;
  hipEvent_t event_ = nullptr;
};

// Solves twice and times the second solve, since the first one loads the kernels. Returns whether
// the solution is right.
template <class Enqueue>
bool solve(const char* way, const gshmem::Job& job, const Strip& s, Scalars* scalars,
           const SerialSolve& serial, hipStream_t stream, Enqueue enqueue_iterations) {
  std::chrono::duration<double, std::micro> time{};
  for (int pass = 0; pass < 2; ++pass) {
    start_kernel<<<blocks, threads, 0, stream>>>(s, scalars);
    job.stream_synchronize(stream);
    job.world().barrier();
    const auto begin = std::chrono::steady_clock::now();
    enqueue_iterations();
    check_gpu(hipGetLastError());
    job.stream_synchronize(stream);
    time = std::chrono::steady_clock::now() - begin;
    job.check();  // a kernel ends early if the job fails
  }

  std::vector<double> x(s.rows * s.width);
  job.copy(x.data(), s.x + s.width, x.size());
  const double error = job.world().reduce(serial.error_of(x, s.first_row), Op::max);
  const bool matches = error < 1e-7;
  if (job.my_pe() == 0) {
    std::printf("  %-17s %8.2f us per iteration, %s the serial solve (relative error %.1e)\n", way,
                time.count() / serial.iterations(), matches ? "matches" : "DIFFERS from", error);
    (void)std::fflush(stdout);
  }
  return matches;
}

bool solve_three_ways(const gshmem::Job& job, size_t n) {
  job.gpu_select(GSHMEM_GPU_BY_LOCAL_RANK);
  gshmem::Buffer<double> vectors(job, Strip::values_needed(n, job.n_pes()), gshmem::Space::gpu);
  gshmem::Buffer<Scalars> scalars(job, 1, gshmem::Space::gpu);
  const Strip s(n, job.my_pe(), job.n_pes(), vectors.data());

  const SerialSolve serial(n);
  const int iterations = serial.iterations() + 1;  // see Step
  if (job.my_pe() == 0) {
    std::printf("Conjugate gradients, %zu x %zu points, %d iterations, %d PEs\n", n, n,
                serial.iterations(), job.n_pes());
  }

  const Streams streams(job, s, scalars.data());
  const auto solve_by = [&](const char* way, auto enqueue_iterations) {
    return solve(way, job, s, scalars.data(), serial, streams.main(), enqueue_iterations);
  };
  const gshmem::DeviceContext device = gshmem::device_context(job.context().handle());
  bool matches = solve_by("persistent kernel", [&] {
    gshmem::launch(iterate_in_kernel, blocks + 1, threads, 0, streams.main(), device, s,
                   scalars.data(), iterations);
  });
  matches &= solve_by("streams", [&] {
    for (int i = 0; i < iterations; ++i) streams.enqueue(i);
  });
  const hipGraphExec_t graphs[] = {streams.capture(0), streams.capture(1)};
  matches &= solve_by("replayed graphs", [&] {
    for (int i = 0; i < iterations; ++i) check_gpu(hipGraphLaunch(graphs[i % 2], streams.main()));
  });
  for (hipGraphExec_t graph : graphs) check_gpu(hipGraphExecDestroy(graph));
  return matches;
}

}  // namespace

int main(int argc, char** argv) { return run_solver(argc, argv, solve_three_ways); }
