// Conjugate gradients on GPUs, three ways: in one persistent kernel, on a stream, and as a replayed
// graph. An iteration has two sums over all PEs and one halo exchange. Each way runs as many
// iterations as the serial solve needs, and is checked against it.
//
//   gshmem-run -n 4 [--share-gpu] cg-cuda [POINTS_PER_SIDE]      or cg-hip
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <gshmem/device.hpp>
#include <gshmem/gshmem.hpp>
#include <gshmem/hip_runtime.hpp>

#include "command_line.hpp"
#include "poisson.hpp"
#include "strip.hpp"

namespace {

using gshmem::Cmp;
using gshmem::Op;
using gshmem::Signal;

void check_gpu(hipError_t error) {
  if (error != hipSuccess) throw std::runtime_error(hipGetErrorString(error));
}

// The row of p that goes to one side. A neighbour's halo is free again once pq has been summed.
struct Halo {
  __host__ __device__ Halo(const Strip& s, int me, bool upward)
      : pe(upward ? me - 1 : me + 1),
        dest(s.p + (upward ? (s.rows_of_pe_above + 1) * s.width : 0)),
        source(s.p + ((upward ? 1 : s.rows) * s.width)) {}

  int pe;  // outside the job at the problem's edge
  double* dest;
  const double* source;
};

__host__ __device__ uint64_t neighbours(int me, int n_pes) { return (me > 0) + (me < n_pes - 1); }

// The first way. Its blocks wait for each other, so it must be started by gshmem::launch.
__global__ void iterate_in_kernel(gshmem::DeviceContext ctx, Strip s, int iterations) {
  const gshmem::Block block;
  const int me = ctx.my_pe();
  uint64_t barriers = 0;
  const auto grid_barrier = [&] {
    ctx.signal(block, &s.scalars->blocks_arrived, 1, Signal::add, me);
    return ctx.wait(block, &s.scalars->blocks_arrived, Cmp::ge, ++barriers * blocks);
  };
  const auto sum_over_pes = [&](double* parts) {
    return grid_barrier() &&
           (blockIdx.x != 0 || ctx.reduce<Op::sum>(block, parts, parts, blocks)) && grid_barrier();
  };
  const auto exchange_halos = [&](int iteration) {
    if (!grid_barrier()) return false;
    const Halo halo(s, me, blockIdx.x == 0);
    if (blockIdx.x < 2 && halo.pe >= 0 && halo.pe < ctx.n_pes()) {
      ctx.put_signal(block, halo.dest, halo.source, s.width, &s.scalars->halos_arrived, 1,
                     Signal::add, halo.pe);
    }
    return ctx.wait(block, &s.scalars->halos_arrived, Cmp::ge,
                    iteration * neighbours(me, ctx.n_pes()));
  };

  for (int iteration = 1; iteration <= iterations; ++iteration) {
    if (!sum_over_pes(s.scalars->rr)) return;
    update_direction(s);
    if (!exchange_halos(iteration)) return;
    multiply(s);
    if (!sum_over_pes(s.scalars->pq)) return;
    advance(s);
  }
}

__global__ void start_kernel(Strip s) { start(s); }
__global__ void update_direction_kernel(Strip s) { update_direction(s); }
__global__ void multiply_kernel(Strip s) { multiply(s); }
__global__ void advance_kernel(Strip s) { advance(s); }

// The second way: the kernels only compute, and stream calls communicate between them.
void enqueue_iteration(const gshmem::Job& job, const Strip& s, hipStream_t stream) {
  const gshmem::Context& ctx = job.context();
  const int me = job.my_pe();
  uint64_t* arrived = &s.scalars->halos_arrived;

  job.world().reduce_on_stream(s.scalars->rr, s.scalars->rr, blocks, Op::sum, stream);
  update_direction_kernel<<<blocks, threads, 0, stream>>>(s);
  for (const Halo& halo : {Halo(s, me, true), Halo(s, me, false)}) {
    if (halo.pe < 0 || halo.pe >= job.n_pes()) continue;
    ctx.put_signal_on_stream(halo.dest, halo.source, s.width, arrived, 1, Signal::add, halo.pe,
                             stream);
  }
  // A replayed graph waits for the same value each time, so the signal goes back to zero. The sums
  // keep the neighbours from adding to it before that.
  ctx.signal_wait_on_stream(arrived, Cmp::ge, neighbours(me, job.n_pes()), stream);
  ctx.signal_on_stream(arrived, 0, Signal::set, me, stream);
  multiply_kernel<<<blocks, threads, 0, stream>>>(s);
  job.world().reduce_on_stream(s.scalars->pq, s.scalars->pq, blocks, Op::sum, stream);
  advance_kernel<<<blocks, threads, 0, stream>>>(s);
}

// The third way: the second one's calls, recorded once.
hipGraphExec_t capture_iteration(const gshmem::Job& job, const Strip& s, hipStream_t stream) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t replayable = nullptr;
  check_gpu(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  enqueue_iteration(job, s, stream);
  check_gpu(hipStreamEndCapture(stream, &graph));
  check_gpu(hipGraphInstantiate(&replayable, graph, nullptr, nullptr, 0));
  check_gpu(hipGraphDestroy(graph));
  return replayable;
}

// Solves twice and times the second solve, since the first one loads the kernels. Returns whether
// the solution is right.
template <class Enqueue>
bool solve(const char* way, const gshmem::Job& job, const Strip& s, const SerialSolve& serial,
           hipStream_t stream, Enqueue enqueue_iterations) {
  std::chrono::duration<double, std::micro> time{};
  for (int pass = 0; pass < 2; ++pass) {
    start_kernel<<<blocks, threads, 0, stream>>>(s);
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
  const int me = job.my_pe();
  const auto rows_before = [&](int pe) { return n * std::max(pe, 0) / job.n_pes(); };
  job.gpu_select(GSHMEM_GPU_BY_LOCAL_RANK);

  // Symmetric blocks have the same size on every PE: enough for the tallest strip and its halos.
  const size_t values = ((n / job.n_pes()) + 3) * (n + 2);
  gshmem::Buffer<double> vectors(job, 4 * values, gshmem::Space::gpu);
  gshmem::Buffer<Scalars> scalars(job, 1, gshmem::Space::gpu);
  Strip s{};
  s.width = n + 2;
  s.first_row = rows_before(me) + 1;
  s.rows = rows_before(me + 1) - rows_before(me);
  s.rows_of_pe_above = rows_before(me) - rows_before(me - 1);
  s.x = vectors.data();
  s.r = s.x + values;
  s.p = s.r + values;
  s.q = s.p + values;
  s.scalars = scalars.data();

  const SerialSolve serial(n);
  const int iterations = serial.iterations();
  if (me == 0) {
    std::printf("Conjugate gradients, %zu x %zu points, %d iterations, %d PEs\n", n, n, iterations,
                job.n_pes());
  }

  const gshmem::Stream owned_stream(job);
  auto* const stream = static_cast<hipStream_t>(owned_stream.handle());
  const gshmem::DeviceContext device = gshmem::device_context(job.context().handle());
  bool matches = solve("persistent kernel", job, s, serial, stream, [&] {
    gshmem::launch(iterate_in_kernel, blocks, threads, 0, stream, device, s, iterations);
  });
  matches &= solve("stream", job, s, serial, stream, [&] {
    for (int i = 0; i < iterations; ++i) enqueue_iteration(job, s, stream);
  });
  hipGraphExec_t graph = capture_iteration(job, s, stream);
  matches &= solve("replayed graph", job, s, serial, stream, [&] {
    for (int i = 0; i < iterations; ++i) check_gpu(hipGraphLaunch(graph, stream));
  });
  check_gpu(hipGraphExecDestroy(graph));
  return matches;
}

}  // namespace

int main(int argc, char** argv) { return run_solver(argc, argv, solve_three_ways); }
