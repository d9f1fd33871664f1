// The kernel's list of this process's mappings.
#pragma once

#include <string>
#include <vector>

#include "memory/pages/span.hpp"

namespace gshmem::impl {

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
