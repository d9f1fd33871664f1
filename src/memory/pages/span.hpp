// Runs of whole pages in this process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "memory/range.hpp"

namespace gshmem::impl {

struct Span {
  uintptr_t start = 0;
  uintptr_t end = 0;

  static Span around(uintptr_t address, size_t bytes) {
    const size_t mask = page_size() - 1;
    return {address & ~mask, (address + bytes + mask) & ~mask};
  }
  bool operator==(const Span&) const = default;
  [[nodiscard]] bool empty() const { return end <= start; }
  [[nodiscard]] size_t bytes() const { return end - start; }
  [[nodiscard]] void* address() const { return reinterpret_cast<void*>(start); }
  [[nodiscard]] Span within(Span other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  [[nodiscard]] bool holds(Span other) const { return start <= other.start && other.end <= end; }
  // The parts that none of `others` covers.
  [[nodiscard]] std::vector<Span> without(std::vector<Span> others) const {
    std::ranges::sort(others, {}, &Span::start);
    others.push_back({end, end});
    std::vector<Span> parts;
    uintptr_t at = start;
    for (const Span other : others) {
      if (const Span gap = within({at, other.start}); !gap.empty()) parts.push_back(gap);
      at = std::max(at, other.end);
    }
    return parts;
  }
};

}  // namespace gshmem::impl
