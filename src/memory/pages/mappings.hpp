// Ranges of this process's addresses, and the kernel's list of what is mapped there.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "memory/range.hpp"

namespace gshmem::impl {

struct Span {
  uintptr_t start = 0;
  uintptr_t end = 0;

  [[nodiscard]] bool empty() const { return end <= start; }
  [[nodiscard]] size_t bytes() const { return empty() ? 0 : end - start; }
  [[nodiscard]] char* address() const { return reinterpret_cast<char*>(start); }
  [[nodiscard]] bool holds(uintptr_t address) const { return start <= address && address < end; }
  [[nodiscard]] Span within(Span other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  // The pages that lie wholly inside it.
  [[nodiscard]] Span inner_pages() const {
    const size_t mask = page_size() - 1;
    return {(start + mask) & ~mask, end & ~mask};
  }
};

inline constexpr Span all_addresses{0, uintptr_t{1} << 57};

struct Mapping {
  Span pages;
  int protection = 0;
  bool shared = false;
  size_t offset = 0;
  uint64_t inode = 0;  // 0 for anonymous memory
  std::string name;
};

// Those that overlap the span, whole and in the order of their addresses. Before Linux 6.11 it
// reads the list up to there.
std::vector<Mapping> mappings_in(Span span);

}  // namespace gshmem::impl
