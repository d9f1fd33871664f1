#include "halo/fields.hpp"

#include <algorithm>

#include "support/elements.hpp"

namespace gshmem::impl::halo {
namespace {

size_t cells_in(const gshmem_box_t& box, int dims) {
  size_t cells = 1;
  for (int d = 0; d < dims; ++d) cells *= box.count[d];
  return cells;
}

gshmem_type_t real_type(gshmem_type_t type) {
  switch (type) {
    case GSHMEM_TYPE_FLOAT_COMPLEX: return GSHMEM_TYPE_FLOAT;
    case GSHMEM_TYPE_DOUBLE_COMPLEX: return GSHMEM_TYPE_DOUBLE;
    case GSHMEM_TYPE_LONG_DOUBLE_COMPLEX: return GSHMEM_TYPE_LONG_DOUBLE;
    default: return type;
  }
}

// One of the caller's list.
class GivenField {
 public:
  GivenField(const Members& team, const Pattern& pattern, GivenFields all, size_t number)
      : team_(team),
        pattern_(pattern),
        field_(all[number]),
        number_(number),
        box_(pattern.arrays[number % 2]) {}

  [[nodiscard]] size_t cells() const { return cells_in(box_, pattern_.dims); }
  [[nodiscard]] size_t cell_bytes() const {
    return checked_product(std::max<size_t>(field_.components, 1), size_of(field_.type));
  }
  [[nodiscard]] char* data() const {
    return cells() != 0 ? static_cast<char*>(field_.data) : nullptr;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(GSHMEM_ERR_ARGUMENT, "field ", number_ + pattern_.flags.first_index(), " of ",
         team_.name(team_.me()), ' ', concat(parts...));
  }

  void check_shape() const {
    const int dims = field_.dims;
    if (dims == 0) return;
    const bool is_flat = pattern_.is_indexed || dims == 1 || cells() == 0;
    if (dims < 0 || dims > GSHMEM_MAX_DIMS || (dims != pattern_.dims && !is_flat)) {
      refuse("has ", dims, " dimensions, but the plan has ", pattern_.dims);
    }
    if (is_flat) return check_length();
    for (int d = 0; d < dims; ++d) {
      const auto extent = static_cast<size_t>(box_.count[d]);
      if (field_.shape[d] == extent) continue;
      gshmem_box_t cell = box_;
      cell.start[d] += static_cast<int64_t>(std::min(field_.shape[d], extent));
      refuse_shape(field_.shape[d] < extent, cell);
    }
  }

  void check_array() const {
    if (cells() == 0) return;
    if (field_.data == nullptr) refuse("is NULL");
    const size_t alignment =
        visit_type(field_.type, []<class T>(detail::Is<T>) { return alignof(T); });
    if (detail::address_of(field_.data) % alignment != 0) {
      refuse("(", field_.data, ") is not aligned to ", alignment, " bytes");
    }
    check_buffer(team_.router().regions(), field_.data, checked_product(cells(), cell_bytes()),
                 "a field");
  }

 private:
  void check_length() const {
    size_t length = 1;
    for (int d = 0; d < field_.dims; ++d) length = checked_product(length, field_.shape[d]);
    if (length == cells() || (length > cells() && (pattern_.is_indexed || cells() == 0))) return;
    gshmem_box_t cell = box_;
    size_t rest = std::min(length, cells());
    for (int rank = 0; rank < pattern_.dims; ++rank) {
      const int d = pattern_.flags.dimension(rank, pattern_.dims);
      cell.start[d] += static_cast<int64_t>(rank + 1 < pattern_.dims ? rest % box_.count[d] : rest);
      rest /= box_.count[d];
    }
    refuse_shape(length < cells(), cell);
  }

  [[noreturn]] void refuse_shape(bool is_short, const gshmem_box_t& cell) const {
    refuse("has the shape ", tuple_text(field_.shape, field_.dims), ", but the plan's is ",
           tuple_text(box_.count, pattern_.dims), ": ", is_short ? "it lacks" : "the plan lacks",
           " cell ", tuple_text(cell.start, pattern_.dims));
  }

  const Members& team_;
  const Pattern& pattern_;
  const gshmem_field_t& field_;
  size_t number_;
  const gshmem_box_t& box_;
};

}  // namespace

void read_fields(const Members& team, const Pattern& pattern, GivenFields given,
                 std::vector<HaloField>& fields) {
  const size_t step = pattern.flags.has(GSHMEM_HALO_SEPARATE) ? 2 : 1;
  if (given.size() % step != 0) {
    fail(GSHMEM_ERR_ARGUMENT, "the fields of a separate plan come in pairs, but ",
         team.name(team.me()), " has ", given.size());
  }
  fields.clear();
  for (size_t i = 0; i < given.size(); i += step) {
    const GivenField owned(team, pattern, given, i);
    const GivenField ghosts(team, pattern, given, i + step - 1);
    const gshmem_type_t type = given[i].type;
    const size_t bytes = owned.cell_bytes();
    owned.check_shape();
    if (step == 2) {
      ghosts.check_shape();
      if (given[i + 1].type != type || ghosts.cell_bytes() != bytes) {
        ghosts.refuse("differs in its type or its components from the first of its pair");
      }
    }
    if (bytes > INT32_MAX) owned.refuse("has cells of ", bytes, " bytes; the most is 2 GiB");
    fields.push_back({{owned.data(), ghosts.data()},
                      bytes,
                      static_cast<uint32_t>(bytes),
                      static_cast<uint8_t>(type),
                      size_of(type) >= 4,
                      {}});
  }
}

void check_arrays(const Members& team, const Pattern& pattern, GivenFields given) {
  for (size_t i = 0; i < given.size(); ++i) {
    const GivenField field(team, pattern, given, i);
    field.check_array();
    if (i % 2 == 0 || !pattern.flags.has(GSHMEM_HALO_SEPARATE)) continue;
    const GivenField first(team, pattern, given, i - 1);
    if (attempt([&] {
          check_apart(field.data(), field.cells() * field.cell_bytes(), first.data(),
                      first.cells() * first.cell_bytes());
        })) {
      field.refuse("overlaps the first of its pair");
    }
  }
}

gshmem_type_t real_type_of(const HaloField& field) { return real_type(gshmem_type_t{field.type}); }

HaloCall call_of(std::span<const HaloField> fields, std::optional<gshmem_reduce_op_t> op) {
  if (op && op != GSHMEM_OP_SUM && op != GSHMEM_OP_MIN && op != GSHMEM_OP_MAX) {
    fail(GSHMEM_ERR_ARGUMENT, "the operation is ", name_of(*op),
         ", but a halo takes sum, min or max");
  }
  HaloCall call = op ? detail::halo_reduction(static_cast<Op>(*op)) : HaloCall{};
  for (const HaloField& field : fields) {
    if (op) (void)fold_for({gshmem_type_t{field.type}, detail::op_of(call)});
    call = detail::with_field(call, field);
  }
  return call;
}

bool Rounds::next(std::vector<HaloField>& round) {
  round.clear();
  for (size_t room = capacity_; !rest_.empty() && round.size() < most_fields_;) {
    HaloField field = rest_.front();
    const size_t left = field.bytes - taken_;
    if (left > room && !round.empty()) break;
    // A cell that exceeds the capacity is cut between its elements.
    field.bytes = left <= room ? left : room >= 16 ? room / 16 * 16 : 8;
    for (char*& array : field.arrays) {
      if (array != nullptr) array += taken_;
    }
    round.push_back(field);
    room -= field.bytes;
    taken_ = field.bytes == left ? 0 : taken_ + field.bytes;
    if (taken_ != 0) break;
    rest_ = rest_.subspan(1);
  }
  return rest_.empty();
}

}  // namespace gshmem::impl::halo
