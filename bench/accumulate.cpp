// 10,000 scattered accumulates beside MPI_Accumulate with an indexed type, in the same processes.
// PE 0 adds doubles to random elements of PE 1's array and completes them. It checks all sums, and
// prints the medians of alternating batches.
#include <mpi.h>

#include <numeric>
#include <random>
#include <span>

#include "network.hpp"

namespace {

using network_bench::must;
using network_bench::require;

constexpr int count = 10'000;
constexpr int calls = 20;  // in a batch

class Scattered {
 public:
  Scattered(gshmem_job_t job, size_t length)
      : job_(job), ctx_(gshmem_default_ctx(job)), length_(length), terms_(count), indices_(length) {
    // MPI forbids a type that names an element twice.
    std::iota(indices_.begin(), indices_.end(), 0);
    std::ranges::shuffle(indices_, std::mt19937(length));
    indices_.resize(count);
    displacements_.assign(indices_.begin(), indices_.end());
    std::iota(terms_.begin(), terms_.end(), 1);

    void* block = nullptr;
    must(gshmem_malloc(job, GSHMEM_SPACE_HOST, length * sizeof(double), &block));
    ours_ = static_cast<double*>(block);
    MPI_Win_allocate(static_cast<MPI_Aint>(length * sizeof(double)), sizeof(double), MPI_INFO_NULL,
                     MPI_COMM_WORLD, static_cast<void*>(&theirs_), &window_);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
    kept_ = indexed_type();
  }
  Scattered(const Scattered&) = delete;
  Scattered& operator=(const Scattered&) = delete;
  ~Scattered() {
    MPI_Type_free(&kept_);
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
    must(gshmem_free(job_, ours_));
  }

  // These return the microseconds of one call.
  double by_gshmem() {
    return batch(
        ours_,
        [&] {
          must(gshmem_accumulate_indexed(ctx_, ours_, indices_.data(), terms_.data(), 1, count,
                                         GSHMEM_TYPE_DOUBLE, GSHMEM_OP_SUM, 1));
          must(gshmem_quiet(ctx_));
        },
        [&] { must(gshmem_barrier(gshmem_world(job_))); });
  }
  double by_mpi(bool keeps_type) {
    return batch(
        theirs_,
        [&] {
          MPI_Datatype type = keeps_type ? kept_ : indexed_type();
          MPI_Accumulate(terms_.data(), count, MPI_DOUBLE, 1, 0, 1, type, MPI_SUM, window_);
          MPI_Win_flush(1, window_);
          if (!keeps_type) MPI_Type_free(&type);
        },
        [&] {
          MPI_Win_sync(window_);
          MPI_Barrier(MPI_COMM_WORLD);
          MPI_Win_sync(window_);
        });
  }

 private:
  [[nodiscard]] MPI_Datatype indexed_type() const {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(count, 1, displacements_.data(), MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
  }

  // The target waits in the barrier of the library under test.
  double batch(double* array, const std::function<void()>& call,
               const std::function<void()>& barrier) const {
    const bool is_origin = gshmem_my_pe(job_) == 0;
    std::fill_n(array, length_, 0);
    barrier();
    const double start = MPI_Wtime();
    for (int i = 0; is_origin && i < calls; ++i) call();
    const double seconds = MPI_Wtime() - start;
    barrier();
    std::vector<double> expected(length_);
    for (int i = 0; !is_origin && i < count; ++i) expected[indices_[i]] = calls * terms_[i];
    require(std::ranges::equal(expected, std::span(array, length_)), "wrong sums");
    return seconds * 1e6 / calls;
  }

  gshmem_job_t job_;
  gshmem_ctx_t ctx_;
  size_t length_;
  std::vector<double> terms_;
  std::vector<size_t> indices_;
  std::vector<int> displacements_;
  double* ours_ = nullptr;
  double* theirs_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
  MPI_Datatype kept_ = MPI_DATATYPE_NULL;
};

double median(std::vector<double> all) {
  std::ranges::sort(all);
  return all[all.size() / 2];
}

void compare(gshmem_job_t job, size_t length, long batches) {
  Scattered scattered(job, length);
  std::vector<double> ours;
  std::vector<double> kept;
  std::vector<double> fresh;
  for (long batch = 0; batch < batches; ++batch) {
    ours.push_back(scattered.by_gshmem());
    kept.push_back(scattered.by_mpi(true));
    fresh.push_back(scattered.by_mpi(false));
  }
  if (gshmem_my_pe(job) != 0) return;
  const double our = median(ours);
  std::printf("10,000 of %-9zu %9.1f us %9.1f us %7.2fx %9.1f us %7.2fx\n", length, our,
              median(kept), median(kept) / our, median(fresh), median(fresh) / our);
}

}  // namespace

int main(int argc, char** argv) {
  const long batches = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 15;
  require(argc <= 2 && batches >= 1 && batches <= 1000,
          "usage: accumulate-bench [BATCHES, up to 1000]");
  // Over TCP, Open MPI's one-sided calls refuse MPI_THREAD_MULTIPLE, so gshmem takes another
  // network.
  MPI_Init(&argc, &argv);
  const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.mpi_comm = &world;
  options.settings = "network = ofi";
  gshmem_job_t job = nullptr;
  must(gshmem_init(&options, &job));
  require(gshmem_n_pes(job) == 2, "it takes 2 PEs");
  if (gshmem_my_pe(job) == 0) {
    gshmem_route_t route{};
    char why[256];
    must(gshmem_route_to(gshmem_default_ctx(job), GSHMEM_SPACE_HOST, 1, &route, why, sizeof why));
    std::printf("%s\n%-19s %12s %12s %8s %12s %8s\n", why, "doubles", "gshmem", "type kept",
                "speed-up", "type made", "speed-up");
  }
  for (const size_t length : {100'000, 4'000'000}) compare(job, length, batches);
  must(gshmem_finalize(job));
  MPI_Finalize();
}
