// The host's collectives on doubles beside those of MPI, in the same processes. MPI's buffers are
// always from malloc. bench/compare-mpi starts it on one node or several.
#include <span>

#include "mpi_job.hpp"
#include "twin.hpp"

namespace gshmem::bench {
namespace {

struct Buffers {
  std::span<double> source;
  std::span<double> dest;
};

void call_gshmem(gshmem_team_t team, const Workload<double>& work, Buffers buffers) {
  const double* source = buffers.source.data();
  double* dest = buffers.dest.data();
  const size_t bytes = work.count * sizeof(double);
  switch (work.kind) {
    case Collective::barrier: return must(gshmem_barrier(team));
    case Collective::sum:
      return must(gshmem_reduce(team, dest, source, work.count, GSHMEM_TYPE_DOUBLE, GSHMEM_OP_SUM));
    case Collective::collect: return must(gshmem_collect(team, dest, source, bytes));
    case Collective::reduce_scatter:
      return must(
          gshmem_reduce_scatter(team, dest, source, work.count, GSHMEM_TYPE_DOUBLE, GSHMEM_OP_SUM));
    case Collective::alltoall: return must(gshmem_alltoall(team, dest, source, bytes));
    case Collective::broadcast: return must(gshmem_broadcast(team, dest, source, bytes, 0));
  }
}

// MPI ends the job after an error.
void call_mpi(const Workload<double>& work, Buffers buffers) {
  const double* source = buffers.source.data();
  double* dest = buffers.dest.data();
  const auto count = static_cast<int>(work.count);
  MPI_Comm world = MPI_COMM_WORLD;
  switch (work.kind) {
    case Collective::barrier: MPI_Barrier(world); break;
    case Collective::sum: MPI_Allreduce(source, dest, count, MPI_DOUBLE, MPI_SUM, world); break;
    case Collective::collect:
      MPI_Allgather(source, count, MPI_DOUBLE, dest, count, MPI_DOUBLE, world);
      break;
    case Collective::reduce_scatter:
      MPI_Reduce_scatter_block(source, dest, count, MPI_DOUBLE, MPI_SUM, world);
      break;
    case Collective::alltoall:
      MPI_Alltoall(source, count, MPI_DOUBLE, dest, count, MPI_DOUBLE, world);
      break;
    case Collective::broadcast: MPI_Bcast(dest, count, MPI_DOUBLE, 0, world); break;
  }
}

// One collective at one size.
class Comparison {
 public:
  Comparison(MpiJob& job, Collective kind, size_t bytes)
      : job_(job), work_(kind, bytes, job.me(), job.n_pes()) {}

  Result run(bool in_heap) {
    const size_t count = work_.source_count() + work_.dest_count();
    if (work_.count > INT32_MAX) throw std::runtime_error("that is too much for one call of MPI");
    std::vector<double> plain(count);
    void* heap = nullptr;
    must(gshmem_malloc(job_.handle(), GSHMEM_SPACE_HOST, in_heap ? count * 8 : 0, &heap));
    const Buffers theirs = divide(plain.data());
    const Buffers ours = in_heap ? divide(static_cast<double*>(heap)) : theirs;

    std::vector<Trial> trials{trial(ours, [&] { call_gshmem(job_.world(), work_, ours); }),
                              trial(theirs, [&] { call_mpi(work_, theirs); })};
    // The root of MPI's broadcast waits for nobody, but gshmem compares the members' calls.
    if (work_.kind == Collective::broadcast) {
      trials.push_back({[] {}, timed([] { MPI_Barrier(MPI_COMM_WORLD); }), [](uint64_t /*n*/) {}});
    }
    const std::vector<double> ns = job_.medians_ns(trials);
    must(gshmem_free(job_.handle(), heap));
    return {.value = ns[0], .peer_value = std::max(ns[1], ns.back())};
  }

 private:
  // A broadcast is in place, as MPI's must be.
  [[nodiscard]] Buffers divide(double* memory) const {
    const std::span source(memory, work_.source_count());
    if (work_.kind == Collective::broadcast) return {source, source};
    return {source, {memory + source.size(), work_.dest_count()}};
  }

  template <class Call>
  Trial trial(Buffers buffers, Call call) {
    const auto prepare = [this, buffers] {
      ++work_.batch;
      buffers.dest[0] = -1;
      for (size_t i = 0; i < buffers.source.size(); ++i) {
        buffers.source[i] = work_.input(work_.me, i);
      }
    };
    return {prepare, timed(call), [this, buffers](uint64_t /*n*/) { check(buffers.dest); }};
  }

  void check(std::span<const double> dest) const {
    if (work_.kind == Collective::barrier) return;
    for (size_t i = 0; i < dest.size(); ++i) {
      if (dest[i] == work_.output(i)) continue;
      throw std::runtime_error(impl::concat("wrong data on PE ", work_.me, ": element ", i, " is ",
                                            std::to_string(dest[i]), ", not ",
                                            std::to_string(work_.output(i))));
    }
  }

  MpiJob& job_;
  Workload<double> work_;
};

std::vector<Case> mpi_cases(MpiJob& job) {
  const auto run = [&job](Collective kind, bool in_heap) {
    return [=, &job](size_t bytes) { return Comparison(job, kind, bytes).run(in_heap); };
  };
  std::vector<Case> cases{{"barrier", "a barrier", {0}, run(Collective::barrier, false)}};
  for (const auto& [kind, name] : collectives_with_data) {
    cases.push_back({impl::concat(name, "_heap"), "gshmem's buffers are in its host heap",
                     collective_sizes(), run(kind, true)});
    cases.push_back({impl::concat(name, "_malloc"), "both libraries use the same buffers",
                     collective_sizes(), run(kind, false)});
  }
  return cases;
}

}  // namespace
}  // namespace gshmem::bench

int main(int argc, char** argv) {
  gshmem::bench::MpiJob job;
  gshmem::bench::SpeedUps table("MPI");
  return run_suite(argc, argv, job, gshmem::bench::mpi_cases(job), table);
}
