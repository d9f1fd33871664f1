#include "halo/cells.hpp"

#include <algorithm>

#include "transport/ipc/load_store.hpp"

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

// Calls `move(start, block, count, stride)` for strided blocks of bytes that make up the rows.
template <class Move>
void for_each_block(const std::vector<Cells::Rows>& all, Slice field, Move move) {
  const auto stride = static_cast<ptrdiff_t>(field.stride);
  for (const Cells::Rows& rows : all) {
    char* start = field.first + rows.first * field.stride;
    if (field.bytes == field.stride) [[likely]] {
      move(start, rows.run * field.bytes, rows.count, static_cast<ptrdiff_t>(rows.stride) * stride);
      continue;
    }
    for (size_t i = 0; i < rows.count; ++i) {
      move(start + i * rows.stride * field.stride, field.bytes, rows.run, stride);
    }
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

void Cells::pack(char* message, Slice field) const {
  if (!indices_.empty()) return gather(message, field, indices_);
  for_each_block(rows_, field, [&](char* start, size_t block, size_t count, ptrdiff_t stride) {
    cpu_copy(message, start, {block, count, static_cast<ptrdiff_t>(block), stride});
    message += block * count;
  });
}

void Cells::unpack(Slice field, const char* message) const {
  if (!indices_.empty()) return scatter(field, message, indices_);
  for_each_block(rows_, field, [&](char* start, size_t block, size_t count, ptrdiff_t stride) {
    cpu_copy(start, message, {block, count, stride, static_cast<ptrdiff_t>(block)});
    message += block * count;
  });
}

void Cells::fold(Slice field, const char* message, Fold how) const {
  const auto fold_into = [&](char* start, size_t bytes) {
    how.apply(start, start, message, bytes);
    message += bytes;
  };
  for (const uint64_t index : indices_) fold_into(field.first + index * field.stride, field.bytes);
  for_each_block(rows_, field, [&](char* start, size_t block, size_t count, ptrdiff_t stride) {
    for (size_t i = 0; i < count; ++i, start += stride) fold_into(start, block);
  });
}

bool Cells::lines_up_with(const Cells& dest) const {
  const auto have_one_shape = [](const Rows& a, const Rows& b) {
    return a.run == b.run && a.count == b.count;
  };
  return !rows_.empty() && std::ranges::equal(rows_, dest.rows_, have_one_shape);
}

void Cells::copy_to(const Cells& dest, Slice to, Slice from) const {
  const size_t bytes = from.stride;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Rows& here = rows_[i];
    const Rows& there = dest.rows_[i];
    cpu_copy(to.first + there.first * bytes, from.first + here.first * bytes,
             {here.run * bytes, here.count, static_cast<ptrdiff_t>(there.stride * bytes),
              static_cast<ptrdiff_t>(here.stride * bytes)});
  }
}

}  // namespace gshmem::impl::halo
