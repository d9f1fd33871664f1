// A plan's exchange on a stream beside one with NCCL: a kernel that packs, a group of sends and
// receives, and a kernel that unpacks. The fields are from cudaMalloc. bench/compare-nccl --halo
// starts it.
#include "halo_twin.hpp"
#include "nccl_job.hpp"

namespace gshmem::bench {

using Layer = Cube::Layer;

// A row of blocks for each face. `visit` gets the face and every `step`-th of its cells.
template <class Visit>
__device__ void for_each_cell(const Cube& cube, unsigned step, Visit visit) {
  for_each_index(cube.face_cells() / step, [&](size_t i) { visit(blockIdx.y, i * step); });
}

// Every row starts at a multiple of 16 bytes, and has an even length.
__device__ void copy_pair(double* dest, const double* source) {
  *reinterpret_cast<double2*>(dest) = *reinterpret_cast<const double2*>(source);
}

__global__ void pack(const __grid_constant__ Cube cube, double* data, double* outbox) {
  for_each_cell(cube, 2, [&](unsigned face, unsigned i) {
    double* dest = cube.is_own_neighbour(face) ? data + cube.offset(face ^ 1U, Layer::ghost, i)
                                               : outbox + (face * cube.face_cells()) + i;
    copy_pair(dest, data + cube.offset(face, Layer::owned, i));
  });
}

__global__ void unpack(const __grid_constant__ Cube cube, double* data, const double* inbox) {
  for_each_cell(cube, 2, [&](unsigned face, unsigned i) {
    if (cube.is_own_neighbour(face)) return;
    copy_pair(data + cube.offset(face ^ 1U, Layer::ghost, i),
              inbox + (face * cube.face_cells()) + i);
  });
}

__global__ void fill_faces(const __grid_constant__ Cube cube, double* data) {
  for_each_cell(cube, 1, [&](unsigned face, unsigned i) {
    const size_t at = cube.offset(face, Layer::owned, i);
    data[at] = cube.value(at);
  });
}

__global__ void count_wrong_ghosts(const __grid_constant__ Cube cube, const double* data,
                                   unsigned* wrong) {
  for_each_cell(cube, 1, [&](unsigned face, unsigned i) {
    const size_t at = cube.offset(face, Layer::ghost, i);
    if (data[at] != cube.value(at)) atomicAdd(wrong, 1U);
  });
}

// One size of face.
class HaloComparison {
 public:
  HaloComparison(NcclJob& job, size_t face_bytes)
      : job_(job),
        stream_(job.gpu().stream()),
        cube_(face_bytes, job.me(), job.n_pes()),
        messages_(messages_of(cube_, true)),
        box_cells_(size_t{Cube::faces} * cube_.face_cells()),
        fields_(job, Memory::cuda_malloc, cube_.fields * cube_.field_cells() * sizeof(double)),
        wrong_(job, Memory::cuda_malloc, sizeof(unsigned)) {}

  // NCCL's buffers are plain or registered, whichever is faster.
  Result run() {
    const std::vector<Field> fields = cube_.fields_at(data());
    gshmem_halo_t plan = cube_.make_plan(job_.world(), fields);
    const Allocation plain(job_, Memory::cuda_malloc, 2 * box_cells_ * sizeof(double));
    const Allocation registered(job_, Memory::nccl_window, 2 * box_cells_ * sizeof(double));
    const std::vector<double> ns = job_.medians_ns(
        {trial([&] {
           must(gshmem_halo_exchange_on_stream(plan, fields.data(), fields.size(), stream_));
         }),
         trial([&] { exchange_by_nccl(plain); }), trial([&] { exchange_by_nccl(registered); })});
    must(gshmem_halo_destroy(plan));
    for (const Allocation& memory : {plain, registered, fields_, wrong_}) memory.release();
    return {ns[0], "ns", 0, std::min(ns[1], ns[2])};
  }

 private:
  [[nodiscard]] double* data() const { return static_cast<double*>(fields_.data()); }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Cube, Parameters...), Arguments... arguments) const {
    const unsigned blocks = ((cube_.face_cells() / 2) + block_threads - 1) / block_threads;
    kernel<<<dim3(blocks, Cube::faces), block_threads, 0, stream_>>>(cube_, data(), arguments...);
    check_gpu(cudaGetLastError());
  }

  void exchange_by_nccl(const Allocation& buffers) const {
    auto* const outbox = static_cast<double*>(buffers.data());
    double* const inbox = outbox + box_cells_;
    launch(pack, outbox);
    check_nccl(ncclGroupStart());
    for (const auto& [first, cells, to, from] : messages_) {
      check_nccl(ncclSend(outbox + first, cells, ncclDouble, to, job_.comm(), stream_));
      check_nccl(ncclRecv(inbox + first, cells, ncclDouble, from, job_.comm(), stream_));
    }
    check_nccl(ncclGroupEnd());
    launch(unpack, inbox);
  }

  template <class Enqueue>
  Trial trial(Enqueue enqueue) {
    auto* const wrong = static_cast<unsigned*>(wrong_.data());
    const auto prepare = [this, wrong] {
      cube_.batch = job_.next_batch();
      launch(fill_faces);
      check_gpu(cudaMemsetAsync(wrong, 0, sizeof *wrong, stream_));
      job_.gpu().synchronize();
    };
    const auto time = [this, enqueue](uint64_t n) {
      return job_.slowest_ns([&] { repeated(enqueue)(n); });
    };
    return {prepare, time, [this, wrong](uint64_t /*n*/) {
              launch(count_wrong_ghosts, wrong);
              if (const unsigned count = job_.gpu().read(wrong); count != 0) {
                throw std::runtime_error(impl::concat(count, " wrong ghosts on PE ", job_.me()));
              }
            }};
  }

  NcclJob& job_;
  cudaStream_t stream_;
  Cube cube_;
  std::vector<Message> messages_;
  size_t box_cells_;  // of the outbox, and of the inbox
  Allocation fields_;
  Allocation wrong_;
};

}  // namespace gshmem::bench

int main(int argc, char** argv) {
  using namespace gshmem::bench;
  NcclJob job;
  SpeedUps table("NCCL");
  return run_suite(argc, argv, job,
                   {{"halo", "six faces of this size", face_sizes(),
                     [&](size_t bytes) { return HaloComparison(job, bytes).run(); }}},
                   table);
}
