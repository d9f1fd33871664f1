#include "halo/cells.hpp"

#include <algorithm>
#include <cstring>
#include <gshmem/device/copy.hpp>

namespace gshmem::impl::halo {
namespace {

// With a constant size, the copy of a cell is a load and a store.
template <class Action>
void with_size(size_t bytes, Action action) {
  switch (bytes) {
    case 4: return action(detail::Width<4>{});
    case 8: return action(detail::Width<8>{});
    case 16: return action(detail::Width<16>{});
    default: return action(bytes);
  }
}

}  // namespace

void gather(char* message, Slice field, std::span<const uint64_t> indices) {
  with_size(field.bytes, [&](auto bytes) {
    for (const uint64_t index : indices) {
      std::memcpy(message, field.first + index * field.stride, bytes);
      message += bytes;
    }
  });
}

void scatter(Slice field, const char* message, std::span<const uint64_t> indices) {
  with_size(field.bytes, [&](auto bytes) {
    for (const uint64_t index : indices) {
      std::memcpy(field.first + index * field.stride, message, bytes);
      message += bytes;
    }
  });
}

// Meshes often number a neighbour's ghosts in one run.
Cells::Cells(std::vector<uint64_t> indices) {
  const auto is_gap = [](uint64_t index, uint64_t next) { return next != index + 1; };
  if (!indices.empty() && std::ranges::adjacent_find(indices, is_gap) == indices.end()) {
    append({indices.front(), indices.size()});
  } else {
    size_ = indices.size();
    indices_ = std::move(indices);
  }
}

void Cells::append(const Rows& rows) {
  rows_.push_back(rows);
  size_ += rows.run * rows.count;
}

void Cells::list_into(std::vector<uint64_t>& indices) const {
  indices.insert(indices.end(), indices_.begin(), indices_.end());
  for (const Rows& rows : rows_) {
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t i = 0; i < rows.run; ++i) indices.push_back(rows.first + row * rows.stride + i);
    }
  }
}

void Cells::fold(Slice field, const char* message, Fold how) const {
  const auto fold_into = [&](size_t cell, size_t count) {
    char* const start = field.first + cell * field.stride;
    how.apply(start, start, message, count * field.bytes);
    message += count * field.bytes;
  };
  for (const uint64_t index : indices_) fold_into(index, 1);
  for (const Rows& rows : rows_) {
    const size_t together = field.bytes == field.stride ? rows.run : 1;
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t i = 0; i < rows.run; i += together)
        fold_into(rows.first + row * rows.stride + i, together);
    }
  }
}

}  // namespace gshmem::impl::halo
