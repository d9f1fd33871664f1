// The fields of an exchange: checking them, and cutting them into the rounds that a plan's buffers
// hold.
#pragma once

#include "halo/pattern.hpp"

namespace gshmem::impl::halo {

using detail::HaloCall;
using detail::HaloField;
using detail::HaloPhase;

// As the caller gave them.
using GivenFields = std::span<const gshmem_field_t>;

// Checks the types and the shapes, and joins the pairs of a separate plan. An array without cells
// is null in the result.
void read_fields(const Members& team, const Pattern& pattern, GivenFields given,
                 std::vector<HaloField>& fields);
// For fields that an exchange touches, unlike a plan's samples.
void check_arrays(const Members& team, const Pattern& pattern, GivenFields given);

// The type in which a field's elements are summed and compared.
gshmem_type_t real_type_of(const HaloField& field);

// What neighbours compare. Fails unless the reduction, if any, suits the fields.
HaloCall call_of(std::span<const HaloField> fields, std::optional<gshmem_reduce_op_t> op);

inline Slice slice_of(const HaloField& field, HaloSide side) {
  return {field.arrays[side], field.stride, field.bytes};
}

// Walks through the rounds of an exchange. There is at least one.
class Rounds {
 public:
  Rounds(std::span<const HaloField> fields, size_t capacity, size_t most_fields)
      : rest_(fields), capacity_(capacity), most_fields_(most_fields) {}

  // Returns whether it is the last.
  bool next(std::vector<HaloField>& round);

 private:
  std::span<const HaloField> rest_;
  size_t taken_ = 0;  // of each cell of the first of those
  size_t capacity_;
  size_t most_fields_;
};

}  // namespace gshmem::impl::halo
