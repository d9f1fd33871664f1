// gshmem's network beside plain MPI, over the same link and in one run. It takes 2 PEs that share
// no memory, checks all data, and prints the medians of alternating batches.
#include <gshmem.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace {

constexpr size_t large_words = (size_t{4} << 20) / 8;
constexpr int large_count = 8;
constexpr int trips = 500;
constexpr int small_count = 1 << 14;

void require(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "network-bench: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void must(gshmem_status_t status) { require(status == GSHMEM_OK, gshmem_last_error()); }

class Bench {
 public:
  Bench() {
    const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
    gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
    options.mpi_comm = &world;
    must(gshmem_init(&options, &job_));
    require(gshmem_n_pes(job_) == 2, "it takes 2 PEs");
    ctx_ = gshmem_default_ctx(job_);
    is_origin_ = gshmem_my_pe(job_) == 0;
    source_ = allocate(large_words);
    dest_ = allocate(large_words);
    done_ = allocate(1);
    require(gshmem_ptr(ctx_, done_, is_origin_ ? 1 : 0) == nullptr,
            "the PEs share memory; use two nodes, or set GSHMEM_DISABLE_IPC=1");
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() { must(gshmem_finalize(job_)); }

  void run(int batches) {
    using Case = double (Bench::*)();
    constexpr double gigabytes = large_words * 8e-9;
    struct Row {
      const char* name;
      Case ours;
      Case theirs;
      double rate_unit;  // 0 for a time
      std::vector<double> seconds[2]{};
    } rows[] = {
        {"8-byte fetch, target waits (us)", &Bench::fetch_waiting, &Bench::mpi_round_trip, 0},
        {"8-byte fetch, target computes (us)", &Bench::fetch_computing, &Bench::mpi_round_trip, 0},
        {"4 MiB put (GB/s)", &Bench::put_large, &Bench::mpi_large, gigabytes},
        {"4 MiB get (GB/s)", &Bench::get_large, &Bench::mpi_large, gigabytes},
        {"8-byte puts (million/s)", &Bench::put_small, &Bench::mpi_small, 1e-6},
    };
    for (int batch = 0; batch <= batches; ++batch) {
      for (Row& row : rows) {
        for (const int side : {0, 1}) {
          refill();
          const double seconds = std::invoke(side == 0 ? row.ours : row.theirs, this);
          if (batch != 0) row.seconds[side].push_back(seconds);
        }
      }
    }
    if (!is_origin_) return;
    gshmem_route_t route{};
    char why[256];
    must(gshmem_route_to(ctx_, GSHMEM_SPACE_HOST, 1, &route, why, sizeof why));
    std::printf("%s\n%-36s %9s %9s %7s\n", why, "", "gshmem", "MPI", "ratio");
    for (Row& row : rows) {
      const auto figure = [&](std::vector<double>& all) {
        std::ranges::sort(all);
        const double median = all[all.size() / 2];
        return row.rate_unit != 0 ? row.rate_unit / median : median * 1e6;
      };
      const double ours = figure(row.seconds[0]);
      const double theirs = figure(row.seconds[1]);
      std::printf("%-36s %9.2f %9.2f %7.2f\n", row.name, ours, theirs, ours / theirs);
    }
  }

 private:
  uint64_t* allocate(size_t words) {
    void* block = nullptr;
    must(gshmem_calloc(job_, GSHMEM_SPACE_HOST, words, sizeof(uint64_t), &block));
    return static_cast<uint64_t*>(block);
  }

  [[nodiscard]] uint64_t expected(size_t i) const { return round_ << 32 | i; }
  void refill() {
    ++round_;
    for (size_t i = 0; i < large_words; ++i) source_[i] = expected(i);
    must(gshmem_barrier(gshmem_world(job_)));
  }
  void check(size_t words) const {
    for (size_t i = 0; i < words; ++i) require(dest_[i] == expected(i), "wrong data");
  }

  // The seconds for each of `count` operations of the origin. The target waits, or makes no call.
  template <class Work>
  double one_sided(int count, bool computes, Work work) {
    const double start = MPI_Wtime();
    if (is_origin_) {
      for (int i = 0; i < count; ++i) work(i);
      must(gshmem_quiet(ctx_));
    }
    const double seconds = MPI_Wtime() - start;
    if (is_origin_) {
      must(gshmem_signal(ctx_, done_, round_, GSHMEM_SIGNAL_SET, 1));
    } else if (computes) {
      while (__atomic_load_n(done_, __ATOMIC_ACQUIRE) != round_) {
      }
    } else {
      must(gshmem_signal_wait(ctx_, done_, GSHMEM_CMP_EQ, round_, nullptr));
    }
    return seconds / count;
  }

  double fetch(bool computes) {
    const double seconds = one_sided(
        trips, computes, [&](int i) { must(gshmem_get(ctx_, dest_ + i, source_ + i, 8, 1)); });
    if (is_origin_) check(trips);
    return seconds;
  }
  double fetch_waiting() { return fetch(false); }
  double fetch_computing() { return fetch(true); }

  double put_large() {
    const double seconds = one_sided(large_count, false, [&](int) {
      must(gshmem_put_nbi(ctx_, dest_, source_, 8 * large_words, 1));
    });
    if (!is_origin_) check(large_words);
    return seconds;
  }

  double get_large() {
    const double seconds = one_sided(large_count, false, [&](int) {
      must(gshmem_get_nbi(ctx_, dest_, source_, 8 * large_words, 1));
    });
    if (is_origin_) check(large_words);
    return seconds;
  }

  double put_small() {
    const double seconds = one_sided(
        large_words, false, [&](int i) { must(gshmem_put(ctx_, dest_ + i, source_ + i, 8, 1)); });
    if (!is_origin_) check(large_words);
    return seconds;
  }

  double mpi_round_trip() {
    const double start = MPI_Wtime();
    for (int i = 0; i < trips; ++i) {
      if (is_origin_) MPI_Send(source_ + i, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
      MPI_Recv(dest_ + i, 8, MPI_BYTE, is_origin_ ? 1 : 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (!is_origin_) MPI_Send(source_ + i, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    const double seconds = MPI_Wtime() - start;
    check(trips);
    return seconds / trips;
  }

  // Up to 64 messages are in flight, and the last is answered.
  double mpi_stream(int count, size_t words, size_t step) {
    std::vector<MPI_Request> requests(std::min(count, 64));
    const auto bytes = static_cast<int>(8 * words);
    const double start = MPI_Wtime();
    for (size_t i = 0; i < static_cast<size_t>(count);) {
      for (MPI_Request& request : requests) {
        const size_t at = step * i++;
        is_origin_ ? MPI_Isend(source_ + at, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request)
                   : MPI_Irecv(dest_ + at, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
      }
      std::vector<MPI_Status> statuses(requests.size());
      MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start;
    if (!is_origin_) check(step * (count - 1) + words);
    return seconds / count;
  }
  double mpi_large() { return mpi_stream(large_count, large_words, 0); }
  double mpi_small() { return mpi_stream(small_count, 1, 1); }

  gshmem_job_t job_ = nullptr;
  gshmem_ctx_t ctx_ = nullptr;
  bool is_origin_ = false;
  uint64_t* source_ = nullptr;
  uint64_t* dest_ = nullptr;
  uint64_t* done_ = nullptr;
  uint64_t round_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const long batches = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 15;
  require(argc <= 2 && batches >= 1 && batches <= 1000,
          "usage: network-bench [BATCHES, up to 1000]");
  Bench().run(static_cast<int>(batches));
  MPI_Finalize();
}
