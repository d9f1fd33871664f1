// A plan's exchange on the host beside the fastest of three with MPI, in the same processes and
// arrays. bench/compare-mpi --halo starts it on one node or several.
#include <cstdlib>
#include <cstring>
#include <memory>

#include "halo_twin.hpp"
#include "mpi_job.hpp"

namespace gshmem::bench {
namespace {

using Layer = Cube::Layer;

// MPI_Neighbor_alltoallw, with a subarray type for each face.
class NeighbourCollective {
 public:
  NeighbourCollective(const Cube& cube, double* data) : data_(data) {
    std::array<int, Cube::faces> to{};
    std::array<int, Cube::faces> from{};
    for (unsigned face = 0; face < Cube::faces; ++face) {
      to[face] = cube.neighbour(face);
      from[face] = cube.neighbour(face ^ 1U);
      sent_[face] = type_of(cube, face, Layer::owned);
      received_[face] = type_of(cube, face ^ 1U, Layer::ghost);
    }
    // On a Cartesian communicator, MPIs differ in how they match two faces for one PE.
    constexpr std::array<int, Cube::faces> weights{1, 1, 1, 1, 1, 1};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, Cube::faces, from.data(), weights.data(),
                                   Cube::faces, to.data(), weights.data(), MPI_INFO_NULL, 0,
                                   &graph_);
  }
  NeighbourCollective(const NeighbourCollective&) = delete;
  NeighbourCollective& operator=(const NeighbourCollective&) = delete;
  ~NeighbourCollective() {
    for (MPI_Datatype& type : sent_) MPI_Type_free(&type);
    for (MPI_Datatype& type : received_) MPI_Type_free(&type);
    if (std::uncaught_exceptions() == 0) MPI_Comm_free(&graph_);
  }

  void exchange() const {
    constexpr std::array<int, Cube::faces> counts{1, 1, 1, 1, 1, 1};
    constexpr std::array<MPI_Aint, Cube::faces> offsets{};
    MPI_Neighbor_alltoallw(data_, counts.data(), offsets.data(), sent_.data(), data_, counts.data(),
                           offsets.data(), received_.data(), graph_);
  }

 private:
  static MPI_Datatype type_of(const Cube& cube, unsigned face, Layer layer) {
    const auto side = static_cast<int>(cube.side());
    const std::array whole{side, side, side, static_cast<int>(cube.fields)};
    std::array extents = whole;
    std::array<int, 4> starts{};
    for (unsigned axis = 0; axis < 3; ++axis) {
      extents[axis] = static_cast<int>(cube.extent(face, axis));
      starts[axis] = static_cast<int>(cube.start(face, layer, axis));
    }
    MPI_Datatype type{};
    MPI_Type_create_subarray(4, whole.data(), extents.data(), starts.data(), MPI_ORDER_FORTRAN,
                             MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
  }

  double* data_;
  std::array<MPI_Datatype, Cube::faces> sent_{};
  std::array<MPI_Datatype, Cube::faces> received_{};
  MPI_Comm graph_{};
};

// Persistent requests on buffers that loops pack. Each message starts as soon as it is packed, and
// is unpacked as soon as it is there.
class HandPacked {
 public:
  HandPacked(const Cube& cube, double* data, bool merged)
      : cube_(cube),
        data_(data),
        messages_(messages_of(cube, merged)),
        outbox_(size_t{Cube::faces} * cube.face_cells()),
        inbox_(outbox_.size()) {
    for (int tag = 0; const Message& message : messages_) {
      const auto cells = static_cast<int>(message.cells);
      MPI_Send_init(&outbox_[message.first], cells, MPI_DOUBLE, message.to, tag, MPI_COMM_WORLD,
                    &sends_.emplace_back());
      MPI_Recv_init(&inbox_[message.first], cells, MPI_DOUBLE, message.from, tag++, MPI_COMM_WORLD,
                    &receives_.emplace_back());
    }
  }
  HandPacked(const HandPacked&) = delete;
  HandPacked& operator=(const HandPacked&) = delete;
  ~HandPacked() {
    for (MPI_Request& request : sends_) MPI_Request_free(&request);
    for (MPI_Request& request : receives_) MPI_Request_free(&request);
  }

  void exchange() {
    const auto count = static_cast<int>(messages_.size());
    MPI_Startall(count, receives_.data());
    for (int i = 0; i < count; ++i) {
      for_each_face(messages_[i], [&](unsigned face) {
        copy(face, packed(outbox_, face), in_fields(face, Layer::owned));
      });
      MPI_Start(&sends_[i]);
    }
    for (unsigned face = 0; face < Cube::faces; ++face) {
      if (!cube_.is_own_neighbour(face)) continue;
      copy(face, in_fields(face ^ 1U, Layer::ghost), in_fields(face, Layer::owned));
    }
    for (int left = count; left > 0; --left) {
      int i = 0;
      MPI_Waitany(count, receives_.data(), &i, MPI_STATUS_IGNORE);
      for_each_face(messages_[i], [&](unsigned face) {
        copy(face, in_fields(face ^ 1U, Layer::ghost), packed(inbox_, face));
      });
    }
    MPI_Waitall(count, sends_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  // The first row of a face, and the cells from a row, a plane or a field to the next.
  struct Rows {
    double* first;
    size_t row;
    size_t plane;
    size_t field;
  };

  [[nodiscard]] Rows in_fields(unsigned face, Layer layer) const {
    const size_t side = cube_.side();
    size_t first = 0;
    for (unsigned axis = 3; axis-- > 0;) first = (first * side) + cube_.start(face, layer, axis);
    return {data_ + first, side, side * side, cube_.field_cells()};
  }
  [[nodiscard]] Rows packed(std::vector<double>& buffer, unsigned face) const {
    const size_t row = cube_.extent(face, 0);
    const size_t plane = row * cube_.extent(face, 1);
    return {&buffer[size_t{face} * cube_.face_cells()], row, plane, plane * cube_.extent(face, 2)};
  }

  template <class Visit>
  void for_each_face(const Message& message, Visit visit) const {
    const auto first = static_cast<unsigned>(message.first / cube_.face_cells());
    visit(first);
    if (message.cells > cube_.face_cells()) visit(first + 1);
  }

  void copy(unsigned face, Rows to, Rows from) const {
    const auto copy_rows = [&](auto row_cells) {
      const size_t rows = cube_.extent(face, 1);
      const size_t planes = cube_.extent(face, 2);
      for (size_t field = 0; field < cube_.fields; ++field) {
        for (size_t plane = 0; plane < planes; ++plane) {
          double* dest = to.first + (field * to.field) + (plane * to.plane);
          const double* source = from.first + (field * from.field) + (plane * from.plane);
          for (size_t row = 0; row < rows; ++row, dest += to.row, source += from.row) {
            std::memcpy(dest, source, row_cells * sizeof(double));
          }
        }
      }
    };
    // A short row of a known length is copied inline.
    if (face / 2 == 0) return copy_rows(std::integral_constant<size_t, Cube::width>{});
    copy_rows(cube_.n);
  }

  const Cube& cube_;
  double* data_;
  std::vector<Message> messages_;
  std::vector<double> outbox_;
  std::vector<double> inbox_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
};

// `visit` gets each cell of the faces, and its right value.
template <class Visit>
void for_each_cell(const Cube& cube, Layer layer, Visit visit) {
  for (unsigned face = 0; face < Cube::faces; ++face) {
    const unsigned row = cube.extent(face, 0);
    const unsigned rows = cube.extent(face, 1);
    for (unsigned plane = 0; plane < cube.face_cells(); plane += row * rows) {
      size_t at = cube.offset(face, layer, plane);
      double value = cube.value(at);
      for (unsigned y = 0; y < rows; ++y, at += cube.side(), value += cube.n * cube.pes[0]) {
        for (unsigned x = 0; x < row; ++x) visit(at + x, value + x);
      }
    }
  }
}

Result compare(MpiJob& job, size_t face_bytes) {
  Cube cube(face_bytes, job.me(), job.n_pes());
  const auto memory = std::make_unique_for_overwrite<double[]>(cube.fields * cube.field_cells());
  double* const data = memory.get();
  const auto refill = [&] {
    ++cube.batch;
    for_each_cell(cube, Layer::owned, [&](size_t at, double value) { data[at] = value; });
  };
  const auto check_ghosts = [&](uint64_t /*n*/) {
    for_each_cell(cube, Layer::ghost, [&](size_t at, double value) {
      if (data[at] == value) return;
      throw std::runtime_error(impl::concat("wrong data on PE ", job.me(), " in cell ", at));
    });
  };
  const auto trial = [&](auto call) { return Trial{refill, timed(call), check_ghosts}; };

  const std::vector<Field> fields = cube.fields_at(data);
  auto* const plan = cube.make_plan(job.world(), fields);
  const NeighbourCollective collective(cube, data);
  HandPacked by_face(cube, data, false);
  HandPacked by_neighbour(cube, data, true);
  const std::vector<double> ns = job.medians_ns(
      {trial([&] { must(gshmem_halo_exchange(plan, fields.data(), fields.size())); }),
       trial([&] { collective.exchange(); }), trial([&] { by_face.exchange(); }),
       trial([&] { by_neighbour.exchange(); })});
  must(gshmem_halo_destroy(plan));
  return {.value = ns[0], .peer_value = *std::min_element(ns.begin() + 1, ns.end())};
}

}  // namespace
}  // namespace gshmem::bench

int main(int argc, char** argv) {
  using namespace gshmem::bench;
  // MPI is faster without threads, which only gshmem's network needs.
  MpiJob job(std::getenv("GSHMEM_NETWORK") != nullptr ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
  SpeedUps table("MPI");
  return run_suite(argc, argv, job,
                   {{"halo", "six faces of this size, in memory from malloc", face_sizes(),
                     [&](size_t bytes) { return compare(job, bytes); }}},
                   table);
}
