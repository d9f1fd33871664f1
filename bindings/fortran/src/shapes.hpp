// The shape of a window's array on every PE, by which a position becomes an offset on any of them.
#pragma once

#include <span>
#include <vector>

#include "array.hpp"

namespace gshmem::impl::fortran {

class Shapes {
 public:
  // What a PE tells the others. The first extent counts bytes, so parts of elements have positions.
  struct Offer {
    Offer() = default;
    explicit Offer(const Array& buffer);

    int64_t rank = 0;  // 0 for a scalar and for an empty array
    Indices extents{};
  };

  // `offers` are by PE. Arrays that differ in rank are taken as plain sequences of bytes.
  Shapes(const std::vector<Offer>& offers, int my_pe, size_t element_bytes);

  [[nodiscard]] bool are_uneven() const { return !extents_.empty(); }

  // Up to here, each position in the caller's array has the same offset on every PE.
  [[nodiscard]] size_t common_bytes() const { return common_bytes_; }

  // Takes a section that starts at `offset` in the caller's array. Gives it the strides, and
  // returns the offset, of the same positions on a PE of the job. Fails if that PE lacks any of
  // them.
  ptrdiff_t relocate(CFI_cdesc_t& section, ptrdiff_t offset, int pe, const char* name) const;

  // Gives the caller's whole array a PE's shape. False if `array` views it in another way.
  bool reshape(CFI_cdesc_t& array, int pe) const;

 private:
  using Extents = std::span<const CFI_index_t>;

  [[nodiscard]] Extents on(int pe) const { return {&extents_[pe * rank_], rank_}; }
  [[nodiscard]] std::string text(const CFI_index_t* extents) const;

  size_t rank_;
  int my_pe_;
  ptrdiff_t element_bytes_;
  std::vector<CFI_index_t> extents_;  // by PE and dimension
  size_t common_bytes_ = SIZE_MAX;
};

}  // namespace gshmem::impl::fortran
