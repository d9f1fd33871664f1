// Plans from boxes. The members gather the owned boxes; each cuts its ghosts along them, and tells
// the owners which parts it wants.
#include <algorithm>

#include "halo/fields.hpp"
#include "support/elements.hpp"

namespace gshmem::impl::halo {
namespace {

using Box = gshmem_box_t;

// Boxes have an extent of 1 in the dimensions that the plan lacks.
constexpr int all_dims = GSHMEM_MAX_DIMS;

int64_t end_of(const Box& box, int d) { return box.start[d] + box.count[d]; }

bool is_empty(const Box& box) { return std::ranges::count(box.count, 0) != 0; }

int64_t volume_of(const Box& box) {
  int64_t volume = is_empty(box) ? 0 : 1;
  for (const int64_t count : box.count) volume *= count;
  return volume;
}

Box clipped(Box box, int d, int64_t start, int64_t end) {
  end = std::min(end, end_of(box, d));
  box.start[d] = std::max(start, box.start[d]);
  box.count[d] = end > box.start[d] ? end - box.start[d] : 0;
  return box;
}

Box common(Box box, const Box& other) {
  for (int d = 0; d < all_dims; ++d) box = clipped(box, d, other.start[d], end_of(other, d));
  return box;
}

// The first cell of `box` that none of the disjoint `parts` has. There is one.
Box uncovered_cell(Box box, const std::vector<Box>& parts) {
  for (int d = 0; d < all_dims; ++d) {
    while (box.count[d] > 1) {
      const int64_t middle = box.start[d] + box.count[d] / 2;
      const Box half = clipped(box, d, INT64_MIN, middle);
      int64_t covered = 0;
      for (const Box& part : parts) covered += volume_of(common(half, part));
      box = covered < volume_of(half) ? half : clipped(box, d, middle, INT64_MAX);
    }
  }
  return box;
}

class BoxPlanner {
 public:
  explicit BoxPlanner(const Members& team) : team_(team) {}

  // Checks and completes this member's own description.
  void read(const gshmem_halo_boxes_t* given, int flags) {
    check_not_null(given, "boxes");
    pattern_.flags = Flags(flags, GSHMEM_HALO_NO_CORNERS | GSHMEM_HALO_SEPARATE);
    pattern_.dims = given->dims;
    if (dims() < 1 || dims() > all_dims) {
      fail(GSHMEM_ERR_ARGUMENT, "dims is ", dims(), "; it must be from 1 to ", all_dims);
    }
    for (int d = 0; d < dims(); ++d) whole_.periodic[d] = given->periodic[d] != 0 ? 1 : 0;
    whole_.box = checked(given->global, "global");
    owned_ = checked(given->owned, "owned");
    wanted_ = checked(given->wanted, "wanted");
    auto& [array, ghost_array] = pattern_.arrays;
    array = array_box(given->array, "array", is_separate() || is_empty(wanted_) ? owned_ : wanted_);
    ghost_array = is_separate() ? array_box(given->ghost_array, "ghost_array", wanted_) : array;
    check_within(owned_, "owns", whole_.box, "the global array");
    check_within(owned_, "owns", array, "its own array");
    check_within(wanted_, "wants", ghost_array, "its own array");
  }

  Pattern plan(GivenFields samples) {
    const Whole first = team_.of_first(whole_);
    owners_ = team_.collectives().allgather(owned_);
    team_.together([&] {
      check_same(team_, "the start of the global array", first.box.start, whole_.box.start, dims());
      check_same(team_, "the global array's shape", first.box.count, whole_.box.count, dims());
      check_same(team_, "periodic", first.periodic, whole_.periodic, dims());
    });
    team_.together([&] { check_overlaps(); });
    team_.together([&] {
      // A mistyped box could have more ghosts than there is memory to list.
      std::vector<HaloField> fields;
      read_fields(team_, pattern_, samples, fields);
      if (is_empty(whole_.box)) return;
      for (const Box& piece : ghost_pieces()) wrap(piece, piece, 0);
    });
    const Lists asked = team_.deliver(requests_);
    team_.together([&] {
      for (const auto& [pe, numbers] : asked) serve(pe, numbers);
      pattern_.take_links(std::move(links_));
    });
    return std::move(pattern_);
  }

 private:
  struct Whole {
    Box box;
    int periodic[all_dims];
  };

  [[nodiscard]] int dims() const { return pattern_.dims; }
  [[nodiscard]] bool is_separate() const { return pattern_.flags.has(GSHMEM_HALO_SEPARATE); }
  [[nodiscard]] std::string my_name() const { return team_.name(team_.me()); }
  [[nodiscard]] std::string first_cell(const Box& box) const {
    return "cell " + tuple_text(box.start, dims());
  }

  // No sum of coordinates can overflow, nor the volume of any box but the global one.
  [[nodiscard]] Box checked(Box box, std::string_view name) const {
    constexpr int64_t most = int64_t{1} << 60;
    std::fill(box.start + dims(), box.start + all_dims, 0);
    std::fill(box.count + dims(), box.count + all_dims, 1);
    int64_t volume = name == "global" || is_empty(box) ? 0 : 1;
    for (int d = 0; d < dims(); ++d) {
      if (box.count[d] < 0 || box.count[d] > most || box.start[d] < -most || box.start[d] > most ||
          __builtin_mul_overflow(volume, box.count[d], &volume)) {
        fail(GSHMEM_ERR_ARGUMENT, "the box '", name, "' of ", my_name(), ", from ", first_cell(box),
             " with the shape ", tuple_text(box.count, dims()), ", is ",
             box.count[d] < 0 ? "negative" : "too large");
      }
    }
    return box;
  }

  [[nodiscard]] Box array_box(const Box& given, const char* name, const Box& otherwise) const {
    const auto is_zero = [](int64_t number) { return number == 0; };
    const bool is_unset = std::all_of(given.start, given.start + dims(), is_zero) &&
                          std::all_of(given.count, given.count + dims(), is_zero);
    return is_unset ? otherwise : checked(given, name);
  }

  void check_within(const Box& box, const char* verb, const Box& bounds, const char* what) const {
    if (volume_of(common(box, bounds)) == volume_of(box)) return;
    fail(GSHMEM_ERR_ARGUMENT, my_name(), ' ', verb, ' ',
         first_cell(uncovered_cell(box, {common(box, bounds)})), ", which lies outside ", what,
         ": that starts at ", first_cell(bounds), " and has the shape ",
         tuple_text(bounds.count, dims()));
  }

  void check_overlaps() const {
    for (int pe = team_.me() + 1; pe < team_.size(); ++pe) {
      const Box both = common(owned_, owners_[pe]);
      if (is_empty(both)) continue;
      fail(GSHMEM_ERR_ARGUMENT, my_name(), " and ", team_.name(pe), " both own ", first_cell(both));
    }
  }

  // The ghosts as disjoint boxes: two slabs for each dimension, and what is left in the middle.
  [[nodiscard]] std::vector<Box> ghost_pieces() const {
    const bool has_corners = !pattern_.flags.has(GSHMEM_HALO_NO_CORNERS);
    if (is_empty(owned_) || (has_corners && is_separate())) return {wanted_};
    std::vector<Box> pieces;
    Box rest = wanted_;
    for (int rank = dims() - 1; rank >= 0; --rank) {
      const int d = pattern_.flags.dimension(rank, dims());
      Box beam = rest;
      for (int other = 0; other < dims() && !has_corners; ++other) {
        if (other != d) beam = clipped(beam, other, owned_.start[other], end_of(owned_, other));
      }
      pieces.push_back(clipped(beam, d, INT64_MIN, owned_.start[d]));
      pieces.push_back(clipped(beam, d, end_of(owned_, d), INT64_MAX));
      rest = clipped(rest, d, owned_.start[d], end_of(owned_, d));
    }
    if (is_separate()) pieces.push_back(rest);
    return pieces;
  }

  // Cuts ghosts at the edges of the global array, from dimension `d` on. `image` is where they lie
  // within it.
  void wrap(const Box& ghosts, const Box& image, int d) {
    if (is_empty(ghosts)) return;
    if (d == dims()) return request(ghosts, image);
    const int64_t origin = whole_.box.start[d];
    const int64_t period = whole_.box.count[d];
    const auto take = [&](int64_t shift) {
      const Box part = clipped(ghosts, d, origin + shift, origin + shift + period);
      Box moved = image;
      moved.start[d] = part.start[d] - shift;
      moved.count[d] = part.count[d];
      wrap(part, moved, d + 1);
    };
    if (whole_.periodic[d] == 0) return take(0);
    const int64_t distance = ghosts.start[d] - origin;
    const int64_t first = distance - (distance % period + period) % period;
    for (int64_t shift = first; origin + shift < end_of(ghosts, d); shift += period) take(shift);
  }

  void request(const Box& ghosts, const Box& image) {
    const auto as_ghosts = [&](Box part) {
      for (int d = 0; d < dims(); ++d) part.start[d] += ghosts.start[d] - image.start[d];
      return part;
    };
    std::vector<Box> parts;
    int64_t missing = volume_of(image);
    for (int pe = 0; pe < team_.size() && missing != 0; ++pe) {
      const Box part = common(image, owners_[pe]);
      if (is_empty(part)) continue;
      parts.push_back(part);
      missing -= volume_of(part);
      append(links_[pe][halo_ghosts], as_ghosts(part), pattern_.arrays[halo_ghosts]);
      std::vector<int64_t>& numbers = requests_[pe];
      numbers.insert(numbers.end(), part.start, part.start + dims());
      numbers.insert(numbers.end(), part.count, part.count + dims());
    }
    if (missing == 0) return;
    fail(GSHMEM_ERR_ARGUMENT, my_name(), " wants ", first_cell(uncovered_cell(image, parts)),
         ", which no PE owns");
  }

  void serve(int pe, const std::vector<int64_t>& numbers) {
    for (const int64_t* at = numbers.data(); at != numbers.data() + numbers.size();) {
      Box part = owned_;
      for (int64_t* half : {part.start, part.count}) {
        std::copy_n(at, dims(), half);
        at += dims();
      }
      append(links_[pe][halo_owned], part, pattern_.arrays[halo_owned]);
    }
  }

  // In the order of memory, with the dimensions merged that continue each other.
  void append(Cells& cells, const Box& part, const Box& array) const {
    struct Axis {
      size_t count;
      size_t stride;
    };
    std::vector<Axis> axes{{1, 1}};
    size_t first = 0;
    size_t stride = 1;
    for (int rank = 0; rank < dims(); ++rank) {
      const int d = pattern_.flags.dimension(rank, dims());
      const auto count = static_cast<size_t>(part.count[d]);
      first += (part.start[d] - array.start[d]) * stride;
      if (axes.back().count * axes.back().stride == stride) {
        axes.back().count *= count;
      } else if (count > 1) {
        axes.push_back({count, stride});
      }
      stride *= array.count[d];
    }
    if (axes.size() == 1) axes.push_back({1, 0});
    const size_t planes = volume_of(part) / (axes[0].count * axes[1].count);
    for (size_t plane = 0; plane < planes; ++plane) {
      size_t start = first;
      for (size_t rest = plane; const Axis& axis : std::span(axes).subspan(2)) {
        start += rest % axis.count * axis.stride;
        rest /= axis.count;
      }
      cells.append({start, axes[0].count, axes[1].count, axes[1].stride});
    }
  }

  const Members& team_;
  Pattern pattern_;
  Whole whole_{};
  Box owned_{};
  Box wanted_{};
  std::vector<Box> owners_;  // by member
  Lists requests_;           // the starts and counts of boxes
  std::map<int, std::array<Cells, 2>> links_;
};

}  // namespace

Pattern pattern_of(const Members& team, const Boxes& given, int flags, const Outcome& checked) {
  BoxPlanner planner(team);
  const gshmem_halo_boxes_t* boxes = given.boxes;
  team.collectives().agree(
      signature_of_plan(Operation::halo_create_boxes, flags, boxes != nullptr ? boxes->dims : 0),
      checked ? checked : attempt([&] { planner.read(boxes, flags); }));
  return planner.plan({given.fields, given.n_fields});
}

}  // namespace gshmem::impl::halo
