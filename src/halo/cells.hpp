// The cells of a field that make up one end of a message, and moving them on the CPU.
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

// Either rows or single indices, in the order of the message.
class Cells {
 public:
  // `count` runs of adjacent cells.
  struct Rows {
    size_t first;
    size_t run;
    size_t count = 1;
    size_t stride = 0;
  };

  Cells() = default;
  explicit Cells(std::vector<uint64_t> indices);
  void append(const Rows& rows);

  [[nodiscard]] size_t size() const { return size_; }
  void list_into(std::vector<uint64_t>& indices) const;

  void pack(char* message, Slice field) const;
  void unpack(Slice field, const char* message) const;
  void fold(Slice field, const char* message, Fold how) const;

  // Whether copy_to() can take these to `dest`.
  [[nodiscard]] bool lines_up_with(const Cells& dest) const;
  // Of whole cells.
  void copy_to(const Cells& dest, Slice to, Slice from) const;

 private:
  std::vector<Rows> rows_;
  std::vector<uint64_t> indices_;
  size_t size_ = 0;
};

void gather(char* message, Slice field, std::span<const uint64_t> indices);
void scatter(Slice field, const char* message, std::span<const uint64_t> indices);

}  // namespace gshmem::impl::halo
