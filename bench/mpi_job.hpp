// A benchmark's Job on MPI_COMM_WORLD.
#pragma once

#include <gshmem_mpi.h>

#include "gshmem_job.hpp"

namespace gshmem::bench {

class MpiJob final : public GshmemJob {
 public:
  explicit MpiJob(int thread_level = MPI_THREAD_MULTIPLE) : thread_level_(thread_level) {}

  void start() override {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, thread_level_, &level);
    gshmem_job_t job = nullptr;
    must(gshmem_init_mpi(MPI_COMM_WORLD, nullptr, &job));
    adopt(job);
  }
  void finish() override {
    GshmemJob::finish();
    MPI_Finalize();
  }
  void abort(const char* /*reason*/) override { MPI_Abort(MPI_COMM_WORLD, 1); }

 private:
  int thread_level_;
};

// The slowest PE's time counts.
template <class Call>
std::function<double(uint64_t)> timed(Call call) {
  return [call](uint64_t n) {
    double ns = elapsed_ns([&] { repeated(call)(n); });
    MPI_Allreduce(MPI_IN_PLACE, &ns, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return ns;
  };
}

}  // namespace gshmem::bench
