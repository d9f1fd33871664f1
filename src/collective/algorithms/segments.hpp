// How a staged algorithm cuts an array, or each member's block of it.
#pragma once

#include <algorithm>

#include "collective/algorithms/algorithms.hpp"

namespace gshmem::impl::algorithms {

// A slice for each rail, side by side. The last ones may be short or empty.
struct Segment {
  Range whole;
  size_t slice_bytes;

  [[nodiscard]] Range slice(int rail) const {
    const size_t start = std::min(rail * slice_bytes, whole.bytes);
    return {whole.offset + start, std::min(slice_bytes, whole.bytes - start)};
  }
};

struct Segments {
  // The algorithm takes `footprint` bytes of a stage for each byte of a slice.
  Segments(const Schedule& x, const HostCall& call, int n_rails, size_t footprint)
      : bytes(call.shape.bytes()), rails(n_rails), slice_bytes(bytes) {
    if (rails == 1 && bytes <= x.room() && bytes * footprint <= x.room()) return;
    // Slices end on whole cache lines if they can, and are of nearly equal size.
    const size_t most = x.room() / footprint;
    const size_t unit = most >= Slots::bytes ? Slots::bytes : call.element_bytes;
    const size_t fewest = detail::divide_up(bytes, most / unit * unit * rails);
    slice_bytes = std::min(detail::round_up(detail::divide_up(bytes, fewest * rails), unit), bytes);
    count = detail::divide_up(bytes, slice_bytes * rails);
  }

  Segment operator[](size_t index) const {
    const size_t offset = index * slice_bytes * rails;
    return {{offset, std::min(slice_bytes * rails, bytes - offset)}, slice_bytes};
  }

  size_t bytes;
  int rails;
  size_t slice_bytes;
  size_t count = 1;
};

// A round and a stage for each.
template <class Body>
void for_each_segment(Schedule& x, const Segments& segments, Body body) {
  x.for_each_round(segments.count, [&](size_t round) {
    x.next_stage();
    body(segments[round]);
  });
}

// The part of a slice that lies within a shorter block.
inline size_t bytes_within(Range slice, size_t block_bytes) {
  return std::min(slice.end(), block_bytes) - std::min(slice.offset, block_bytes);
}

// `body(index, pe, count)` for each run of PEs that follow each other in the team and in `order`.
template <class Body>
void for_each_run(const NodeOrder& order, Body body) {
  for (size_t run = 0; run + 1 < order.runs.size(); ++run) {
    const size_t index = order.runs[run];
    body(index, static_cast<size_t>(order.pes[index]), order.runs[run + 1] - index);
  }
}

inline detail::Shape blocks(size_t count, size_t bytes, size_t dest_stride, size_t source_stride) {
  return {bytes, count, static_cast<ptrdiff_t>(dest_stride), static_cast<ptrdiff_t>(source_stride)};
}

}  // namespace gshmem::impl::algorithms
