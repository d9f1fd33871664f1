#include "halo/sweep.hpp"

#include <algorithm>

namespace gshmem::impl::halo {
namespace {

// `count` blocks of bytes.
struct Blocks {
  char* dest;
  const char* source;
  size_t count;
  size_t dest_stride;
  size_t source_stride;

  template <class Copy>
  void each(Copy copy) const {
    for (size_t i = 0; i < count; ++i) copy(dest + i * dest_stride, source + i * source_stride);
  }

  // Most rows are too short to pay for a call.
  void copy(size_t bytes) const {
    constexpr size_t step = 16;
    if (bytes == 4) return each([](char* to, const char* from) { std::memcpy(to, from, 4); });
    if (bytes == 8) return each([](char* to, const char* from) { std::memcpy(to, from, 8); });
    if (bytes == step) return each([](char* to, const char* from) { std::memcpy(to, from, step); });
    if (bytes < step || bytes > 8 * step) {
      return each([=](char* to, const char* from) { std::memcpy(to, from, bytes); });
    }
    each([=](char* to, const char* from) {
      for (size_t at = 0; at + step < bytes; at += step) std::memcpy(to + at, from + at, step);
      std::memcpy(to + bytes - step, from + bytes - step, step);
    });
  }
};

// The rows have the shape of `to`.
inline void copy_rows(Slice dest, Rows to, Slice source, Rows from) {
  Blocks blocks{dest.first + to.first * dest.stride, source.first + from.first * source.stride,
                to.count, to.stride * dest.stride, from.stride * source.stride};
  if (dest.stride == dest.bytes && source.stride == dest.bytes) [[likely]] {
    return blocks.copy(to.run * dest.bytes);
  }
  blocks.each([&](char* row, const char* other) {
    Blocks{row, other, to.run, dest.stride, source.stride}.copy(dest.bytes);
  });
}

}  // namespace

Sweep::Sweep(std::span<const Link> links, std::span<const size_t> numbers, HaloSide side) {
  for (const size_t number : numbers) {
    const Cells& cells = links[number].cells[side];
    if (!cells.indices().empty()) lists_.push_back({cells.indices(), number});
    for (size_t position = 0; const Rows& rows : cells.rows()) {
      moves_.push_back({rows, number, position, rows.run});
      position += rows.run * rows.count;
    }
  }
  sort();
}

std::optional<Sweep> Sweep::within(const Link& own) {
  const std::span owned = own.cells[halo_owned].rows();
  const std::span ghosts = own.cells[halo_ghosts].rows();
  const auto line_up = [](Rows a, Rows b) { return a.run == b.run && a.count == b.count; };
  if (owned.empty() || !std::ranges::equal(owned, ghosts, line_up)) return std::nullopt;
  Sweep sweep;
  for (size_t i = 0; i < owned.size(); ++i) {
    sweep.moves_.push_back({owned[i], 0, ghosts[i].first, ghosts[i].stride});
  }
  sweep.sort();
  return sweep;
}

void Sweep::sort() {
  std::ranges::sort(moves_, {}, [](const Move& move) { return move.rows.first; });
}

void Sweep::pack(std::span<char* const> messages, Slice field) const {
  for (const auto& [indices, link] : lists_) gather(messages[link], field, indices);
  for (const auto& [rows, link, first, stride] : moves_) {
    copy_rows({messages[link], field.bytes, field.bytes}, {first, rows.run, rows.count, stride},
              field, rows);
  }
}

void Sweep::unpack(Slice field, std::span<char* const> messages) const {
  for (const auto& [indices, link] : lists_) scatter(field, messages[link], indices);
  for (const auto& [rows, link, first, stride] : moves_) {
    copy_rows(field, rows, {messages[link], field.bytes, field.bytes}, {first, 0, 0, stride});
  }
}

void Sweep::copy(Slice ghosts, Slice owned) const {
  for (const auto& [rows, link, first, stride] : moves_) {
    copy_rows(ghosts, {first, rows.run, rows.count, stride}, owned, rows);
  }
}

}  // namespace gshmem::impl::halo
