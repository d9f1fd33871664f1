// The collectives on a stream beside those of NCCL 2.28 or later, in the same processes and on the
// same stream. bench/compare-nccl starts it.
#include <nccl.h>

#include <gshmem/types.hpp>
#include <memory>

#include "nccl_job.hpp"
#include "twin.hpp"

namespace gshmem::bench {

template <class T>
struct Inputs {
  Workload<T> work;
  __host__ __device__ T operator()(size_t i) const { return work.input(work.me, i); }
};

template <class T>
struct Outputs {
  Workload<T> work;
  __host__ __device__ T operator()(size_t i) const { return work.output(i); }
};

// Twenty calls that are replayed together, so that the host's time to launch does not count.
class Graph {
 public:
  static constexpr int calls = 20;

  template <class Call>
  Graph(cudaStream_t stream, Call call) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    check_gpu(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    repeated(call)(calls);
    check_gpu(cudaStreamEndCapture(stream, &graph));
    check_gpu(cudaGraphInstantiateWithFlags(&replay_, graph, 0));
    check_gpu(cudaGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { (void)cudaGraphExecDestroy(replay_); }

  void replay() const { check_gpu(cudaGraphLaunch(replay_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t replay_ = nullptr;
};

enum class Launch : uint8_t { each_call, from_graph };

// One collective at one size.
template <class T>
class Comparison {
 public:
  Comparison(NcclJob& job, Collective kind, size_t bytes, Launch launch = Launch::each_call)
      : job_(job),
        stream_(job.gpu().stream()),
        launch_(launch),
        work_(kind, bytes, job.me(), job.n_pes()) {}

  Result run(Memory for_gshmem, Memory for_nccl) {
    const Buffers ours = allocate(for_gshmem);
    const Buffers theirs = allocate(for_nccl);
    std::vector<Trial> trials{trial(ours, &Comparison::call_gshmem),
                              trial(theirs, &Comparison::call_nccl)};
    // The root of NCCL's broadcast waits for nobody, but gshmem compares the members' calls. NCCL's
    // barrier is a sum of one element.
    Comparison barrier(job_, Collective::sum, sizeof(T));
    if (work_.kind == Collective::broadcast) {
      trials.push_back(barrier.trial(theirs, &Comparison::call_nccl));
    }
    const std::vector<double> ns = job_.medians_ns(trials);
    trials.clear();
    for (const Buffers& buffers : {ours, theirs}) {
      buffers.source.release();
      buffers.dest.release();
    }
    return {ns[0], "ns", 0, std::max(ns[1], ns.back())};
  }

 private:
  struct Buffers {
    Allocation source;
    Allocation dest;
  };

  [[nodiscard]] Buffers allocate(Memory memory) const {
    return {{job_, memory, work_.source_count() * sizeof(T)},
            {job_, memory, work_.dest_count() * sizeof(T)}};
  }

  Trial trial(const Buffers& buffers, void (Comparison::*call)(T*, const T*) const) {
    T* const source = static_cast<T*>(buffers.source.data());
    T* const dest = static_cast<T*>(buffers.dest.data());
    const auto prepare = [this, source, dest] {
      work_.batch = job_.next_batch();
      job_.gpu().fill(source, work_.source_count(), Inputs<T>{work_});
      check_gpu(cudaMemsetAsync(dest, 0xff, work_.dest_count() * sizeof(T), stream_));
      job_.gpu().synchronize();
    };
    const auto enqueue = [this, call, source, dest] { (this->*call)(dest, source); };
    const auto graph =
        launch_ == Launch::from_graph ? std::make_shared<Graph>(stream_, enqueue) : nullptr;
    const auto time = [this, enqueue, graph](uint64_t n) {
      if (!graph) return job_.slowest_ns([&] { repeated(enqueue)(n); });
      return job_.slowest_ns([&] { repeated([&] { graph->replay(); })(n); }) / Graph::calls;
    };
    return {prepare, time, [this, dest](uint64_t /*n*/) {
              job_.gpu().expect(dest, work_.dest_count(), Outputs<T>{work_});
            }};
  }

  void call_gshmem(T* dest, const T* source) const {
    gshmem_team_t team = job_.world();
    const size_t count = work_.count;
    const size_t bytes = count * sizeof(T);
    switch (work_.kind) {
      case Collective::collect:
        return must(gshmem_collect_on_stream(team, dest, source, bytes, stream_));
      case Collective::reduce_scatter:
        return must(gshmem_reduce_scatter_on_stream(team, dest, source, count, type_of<T>,
                                                    GSHMEM_OP_SUM, stream_));
      case Collective::alltoall:
        return must(gshmem_alltoall_on_stream(team, dest, source, bytes, stream_));
      case Collective::broadcast:
        return must(gshmem_broadcast_on_stream(team, dest, source, bytes, 0, stream_));
      default:
        return must(
            gshmem_reduce_on_stream(team, dest, source, count, type_of<T>, GSHMEM_OP_SUM, stream_));
    }
  }

  void call_nccl(T* dest, const T* source) const {
    constexpr ncclDataType_t type = std::is_same_v<T, float> ? ncclFloat : ncclDouble;
    ncclComm_t comm = job_.comm();
    const size_t count = work_.count;
    switch (work_.kind) {
      case Collective::collect:
        return check_nccl(ncclAllGather(source, dest, count, type, comm, stream_));
      case Collective::reduce_scatter:
        return check_nccl(ncclReduceScatter(source, dest, count, type, ncclSum, comm, stream_));
      case Collective::alltoall:
        return check_nccl(ncclAlltoAll(source, dest, count, type, comm, stream_));
      case Collective::broadcast:
        return check_nccl(ncclBroadcast(source, dest, count, type, 0, comm, stream_));
      default: return check_nccl(ncclAllReduce(source, dest, count, type, ncclSum, comm, stream_));
    }
  }

  NcclJob& job_;
  cudaStream_t stream_;
  Launch launch_;
  Workload<T> work_;
};

template <class T>
void add_cases(std::vector<Case>& cases, NcclJob& job, Collective kind, const std::string& name) {
  const auto run = [&job, kind](Memory ours, Memory theirs) {
    return [=, &job](size_t bytes) { return Comparison<T>(job, kind, bytes).run(ours, theirs); };
  };
  cases.push_back({name + "_heap", "gshmem in its GPU heap, and NCCL in registered windows",
                   collective_sizes(), run(Memory::heap, Memory::nccl_window)});
  cases.push_back({name + "_cudaMalloc", "both libraries in memory from cudaMalloc",
                   collective_sizes(), run(Memory::cuda_malloc, Memory::cuda_malloc)});
}

// The type matters only to the sums.
std::vector<Case> nccl_cases(NcclJob& job) {
  std::vector<Case> cases;
  for (const auto& [kind, name] : collectives_with_data) {
    if (kind == Collective::sum || kind == Collective::reduce_scatter) {
      add_cases<float>(cases, job, kind, impl::concat(name, "_float"));
      add_cases<double>(cases, job, kind, impl::concat(name, "_double"));
    } else {
      add_cases<float>(cases, job, kind, name);
    }
  }
  cases.push_back({"sum_float_graph", "as sum_float_heap, but replayed from a graph",
                   collective_sizes(), [&job](size_t bytes) {
                     return Comparison<float>(job, Collective::sum, bytes, Launch::from_graph)
                         .run(Memory::heap, Memory::nccl_window);
                   }});
  return cases;
}

}  // namespace gshmem::bench

int main(int argc, char** argv) {
  gshmem::bench::NcclJob job;
  gshmem::bench::SpeedUps table("NCCL");
  return run_suite(argc, argv, job, nccl_cases(job), table);
}
