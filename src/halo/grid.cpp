// The shorthand for a grid of PEs, which finds each member's boxes from the shapes of all.
#include <algorithm>
#include <numeric>

#include "halo/pattern.hpp"
#include "support/elements.hpp"

namespace gshmem::impl::halo {
namespace {

using Numbers = std::array<int64_t, GSHMEM_MAX_DIMS>;

class GridPlanner {
 public:
  GridPlanner(const Members& team, const Grid& grid) : team_(team), grid_(grid) {}

  void read(int flags) {
    flags_ = Flags(flags, GSHMEM_HALO_NO_CORNERS);
    if (grid_.n_fields == 0) fail(GSHMEM_ERR_ARGUMENT, "there is no field to give the shape");
    check_not_null(grid_.fields, "fields");
    check_not_null(grid_.width, "width");
    check_not_null(grid_.pes, "pes");
    dims_ = grid_.fields->dims;
    if (dims_ < 1 || dims_ > GSHMEM_MAX_DIMS) {
      fail(GSHMEM_ERR_ARGUMENT, "the first field has ", dims_, " dimensions; it needs from 1 to ",
           GSHMEM_MAX_DIMS);
    }
    std::copy_n(grid_.pes, dims_, pes_.begin());
    std::copy_n(grid_.width, dims_, widths_.begin());
    check_grid();
    read_shape(grid_.fields->shape);
  }

  gshmem_halo_boxes_t boxes() {
    const std::array<Numbers, 2> first = team_.of_first(std::array{pes_, widths_});
    team_.together([&] {
      check_same(team_, "the grid", first[0].data(), pes_.data(), dims_);
      check_same(team_, "the width", first[1].data(), widths_.data(), dims_);
    });
    const std::vector<Numbers> interiors = team_.collectives().allgather(interior_);
    gshmem_halo_boxes_t found{};
    found.dims = dims_;
    team_.together([&] {
      for (int d = 0; d < dims_; ++d) place(found, d, extents_along(d, interiors));
    });
    return found;
  }

 private:
  static constexpr int64_t no_cells = -1;

  void check_grid() const {
    int64_t members = 1;
    for (int d = 0; d < dims_; ++d) {
      members = std::clamp<int64_t>(members * pes_[d], 0, int64_t{team_.size()} + 1);
    }
    if (members == team_.size()) return;
    fail(GSHMEM_ERR_ARGUMENT, "the grid ", tuple_text(pes_.data(), dims_),
         " does not fit a team of ", team_.size(), " PEs");
  }

  void read_shape(const size_t* shape) {
    const bool is_empty = std::count(shape, shape + dims_, 0) != 0;
    for (int d = 0; d < dims_; ++d) {
      const int64_t rim = int64_t{2} * grid_.width[d];
      checked_product(shape[d], team_.size());  // bounds the sum of the extents
      const auto extent = static_cast<int64_t>(shape[d]);
      if (rim < 0 || (!is_empty && extent < rim)) {
        fail(GSHMEM_ERR_ARGUMENT, "the array of ", team_.name(team_.me()), " has the shape ",
             tuple_text(shape, dims_), ", which cannot hold ghosts of the widths ",
             tuple_text(grid_.width, dims_));
      }
      interior_[d] = is_empty ? no_cells : extent - rim;
    }
  }

  [[nodiscard]] int64_t coordinate(int64_t pe, int d) const {
    for (int rank = 0; flags_.dimension(rank, dims_) != d; ++rank) {
      pe /= pes_[flags_.dimension(rank, dims_)];
    }
    return pe % pes_[d];
  }

  // Of the slabs of PEs. Each is that of its first member that has cells.
  [[nodiscard]] std::vector<int64_t> extents_along(int d,
                                                   const std::vector<Numbers>& interiors) const {
    std::vector<int> leaders(pes_[d], -1);
    std::vector<int64_t> extents(pes_[d]);
    for (int pe = 0; pe < team_.size(); ++pe) {
      const int64_t slab = coordinate(pe, d);
      if (interiors[pe][d] == no_cells || leaders[slab] >= 0) continue;
      leaders[slab] = pe;
      extents[slab] = interiors[pe][d];
    }
    const int64_t mine = coordinate(team_.me(), d);
    if (interior_[d] != no_cells && interior_[d] != extents[mine]) {
      fail(GSHMEM_ERR_MISMATCH, "the arrays do not line up in dimension ", d + flags_.first_index(),
           ": without its ghosts, the shape is ",
           tuple_text(interiors[leaders[mine]].data(), dims_), " on ", team_.name(leaders[mine]),
           " and ", tuple_text(interior_.data(), dims_), " on ", team_.name(team_.me()));
    }
    return extents;
  }

  void place(gshmem_halo_boxes_t& boxes, int d, const std::vector<int64_t>& extents) const {
    const auto mine = extents.begin() + coordinate(team_.me(), d);
    boxes.periodic[d] = grid_.periodic != nullptr ? grid_.periodic[d] : 0;
    boxes.global.start[d] = flags_.first_index();
    boxes.global.count[d] = std::accumulate(extents.begin(), extents.end(), int64_t{0});
    if (interior_[d] == no_cells) return;
    boxes.owned.start[d] = std::accumulate(extents.begin(), mine, flags_.first_index());
    boxes.owned.count[d] = interior_[d];
    boxes.wanted.start[d] = boxes.owned.start[d] - grid_.width[d];
    boxes.wanted.count[d] = interior_[d] + int64_t{2} * grid_.width[d];
  }

  const Members& team_;
  const Grid& grid_;
  Flags flags_;
  int dims_ = 0;
  Numbers pes_{};
  Numbers widths_{};
  Numbers interior_{};
};

}  // namespace

Pattern pattern_of(const Members& team, const Grid& grid, int flags, const Outcome& checked) {
  GridPlanner planner(team, grid);
  const int dims = grid.fields != nullptr && grid.n_fields != 0 ? grid.fields->dims : 0;
  team.collectives().agree(signature_of_plan(Operation::halo_create, flags, dims),
                           checked ? checked : attempt([&] { planner.read(flags); }));
  const gshmem_halo_boxes_t boxes = planner.boxes();
  return pattern_of(team, Boxes{grid.fields, grid.n_fields, &boxes}, flags, {});
}

}  // namespace gshmem::impl::halo
