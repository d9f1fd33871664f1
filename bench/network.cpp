// The network's benchmark beside plain MPI.
#include "network.hpp"

#include <mpi.h>

namespace network_bench {
namespace {

class Mpi final : public Baseline {
 public:
  explicit Mpi(const Bench& bench)
      : source_(bench.source()), dest_(bench.dest()), is_origin_(bench.is_origin()) {}

  [[nodiscard]] const char* name() const override { return "MPI"; }

  void round_trips() override {
    for (int i = 0; i < trips; ++i) {
      if (is_origin_) MPI_Send(source_ + i, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
      MPI_Recv(dest_ + i, 8, MPI_BYTE, other(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (!is_origin_) MPI_Send(source_ + i, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
  }
  void large_puts() override { stream(is_origin_, large_count, large_words, 0); }
  void large_gets() override { stream(!is_origin_, large_count, large_words, 0); }
  void small_puts() override { stream(is_origin_, small_count, 1, 1); }

 private:
  [[nodiscard]] int other() const { return is_origin_ ? 1 : 0; }

  // Up to 64 messages are in flight, and the last is answered.
  void stream(bool sends, int count, size_t words, size_t step) {
    std::vector<MPI_Request> requests(std::min(count, 64));
    const auto bytes = static_cast<int>(8 * words);
    for (size_t i = 0; i < static_cast<size_t>(count);) {
      for (MPI_Request& request : requests) {
        const size_t at = step * i++;
        sends ? MPI_Isend(source_ + at, bytes, MPI_BYTE, other(), 0, MPI_COMM_WORLD, &request)
              : MPI_Irecv(dest_ + at, bytes, MPI_BYTE, other(), 0, MPI_COMM_WORLD, &request);
      }
      std::vector<MPI_Status> statuses(requests.size());
      MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }

  uint64_t* source_;
  uint64_t* dest_;
  bool is_origin_;
};

}  // namespace
}  // namespace network_bench

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  {
    const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
    gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
    options.mpi_comm = &world;
    network_bench::Bench bench(options, argc, argv);
    network_bench::Mpi mpi(bench);
    bench.run(mpi);
  }
  MPI_Finalize();
}
