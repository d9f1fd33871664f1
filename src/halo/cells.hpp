// The cells of a field that make up one end of a message.
#pragma once

#include <span>
#include <vector>

#include "collective/fold.hpp"

namespace gshmem::impl::halo {

// Of each cell of an array, the bytes that move.
struct Slice {
  char* first;
  size_t stride;
  size_t bytes;
};

// `count` runs of adjacent cells.
struct Rows {
  size_t first;
  size_t run;
  size_t count = 1;
  size_t stride = 0;
};

// Either rows or single indices, in the order of the message.
class Cells {
 public:
  Cells() = default;
  explicit Cells(std::vector<uint64_t> indices);
  void append(const Rows& rows);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::span<const Rows> rows() const { return rows_; }
  [[nodiscard]] std::span<const uint64_t> indices() const { return indices_; }
  void list_into(std::vector<uint64_t>& indices) const;

  void fold(Slice field, const char* message, Fold how) const;

 private:
  std::vector<Rows> rows_;
  std::vector<uint64_t> indices_;
  size_t size_ = 0;
};

void gather(char* message, Slice field, std::span<const uint64_t> indices);
void scatter(Slice field, const char* message, std::span<const uint64_t> indices);

}  // namespace gshmem::impl::halo
