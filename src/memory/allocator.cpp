#include "memory/allocator.hpp"

#include <algorithm>
#include <gshmem/detail/compiler.hpp>

namespace gshmem::impl {
namespace {

size_t room_in(Range range, size_t alignment) {
  return range.end() - std::min(range.end(), detail::round_up(range.offset, alignment));
}

}  // namespace

void Allocator::add_chunk(Range chunk) {
  chunk_starts_.insert(chunk.offset);
  insert(chunk);
}

void Allocator::remove_chunk(Range chunk) {
  extract(chunk.offset);
  chunk_starts_.erase(chunk.offset);
}

std::optional<size_t> Allocator::take(size_t bytes, size_t alignment) {
  const Index& index = index_for(alignment);
  const auto fit = index.lower_bound({bytes, 0});
  if (fit == index.end()) return std::nullopt;
  const size_t offset = detail::round_up(fit->second, alignment);
  const Range range = extract(fit->second);
  insert({range.offset, offset - range.offset});
  insert({offset + bytes, range.end() - offset - bytes});
  return offset;
}

bool Allocator::take_after(Range block, size_t bytes) {
  const auto next = free_.find(block.end());
  if (next == free_.end() || next->second < bytes || chunk_starts_.contains(block.end()))
    return false;
  const Range range = extract(block.end());
  insert({range.offset + bytes, range.bytes - bytes});
  return true;
}

void Allocator::give_back(Range range) {
  if (free_.contains(range.end()) && !chunk_starts_.contains(range.end())) {
    range.bytes += extract(range.end()).bytes;
  }
  const auto next = free_.lower_bound(range.offset);
  if (next != free_.begin() && !chunk_starts_.contains(range.offset)) {
    const auto [offset, bytes] = *std::prev(next);
    if (offset + bytes == range.offset) range = {offset, extract(offset).bytes + range.bytes};
  }
  insert(range);
}

size_t Allocator::largest_free() const {
  const Index& by_size = by_room_.at(1);
  return by_size.empty() ? 0 : by_size.rbegin()->first;
}

const Allocator::Index& Allocator::index_for(size_t alignment) {
  if (const auto known = by_room_.find(alignment); known != by_room_.end()) return known->second;
  Index index;
  for (const auto& [offset, bytes] : free_) enter(index, {offset, bytes}, alignment);
  return by_room_.emplace(alignment, std::move(index)).first->second;
}

void Allocator::enter(Index& index, Range range, size_t alignment) {
  if (const size_t room = room_in(range, alignment)) index.emplace(room, range.offset);
}

void Allocator::insert(Range range) {
  if (range.bytes == 0) return;
  free_.emplace(range.offset, range.bytes);
  for (auto& [alignment, index] : by_room_) enter(index, range, alignment);
}

Range Allocator::extract(size_t offset) {
  const Range range{offset, free_.extract(offset).mapped()};
  for (auto& [alignment, index] : by_room_) index.erase({room_in(range, alignment), offset});
  return range;
}

}  // namespace gshmem::impl
