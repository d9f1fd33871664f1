// A range of offsets, and the sizes of pages.
#pragma once

#include <unistd.h>

#include <cstddef>

namespace gshmem::impl {

struct Range {
  size_t offset = 0;
  size_t bytes = 0;

  [[nodiscard]] size_t end() const { return offset + bytes; }
};

inline size_t page_size() noexcept { return static_cast<size_t>(getpagesize()); }

// The largest alignment of a block. Heaps and their chunks start on it.
inline constexpr size_t huge_page = size_t{2} << 20;

}  // namespace gshmem::impl
