// SPDX-License-Identifier: MIT
// Copying by a group of threads. A GPU copies at the rate of its bytes in flight, so each thread
// issues several wide loads before its first store.
#pragma once

#include <gshmem/detail/shape.hpp>
#include <gshmem/device/groups.hpp>

/// The 16-byte loads that a thread keeps in flight. Each costs the calling kernel 4 or 5 registers.
#ifndef GSHMEM_COPY_DEPTH
#define GSHMEM_COPY_DEPTH 4
#endif

namespace gshmem::detail {

// The words below carry bytes of any type.
#if defined(__CUDACC__) && !defined(__clang__)
#define GSHMEM_RAW_WORD(bytes) alignas(bytes)
#else
#define GSHMEM_RAW_WORD(bytes) __attribute__((aligned(bytes), may_alias))
#endif

template <size_t Bytes>
struct GSHMEM_RAW_WORD(Bytes) Chunk {
  Unsigned<smaller<size_t>(Bytes, 4)> words[(Bytes + 3) / 4];
};
using Pack = Chunk<16>;

template <size_t Bytes>
GSHMEM_DEVICE Chunk<Bytes> read(const char* source) {
  return *reinterpret_cast<const Chunk<Bytes>*>(source);
}

template <size_t Bytes>
GSHMEM_DEVICE void write(char* dest, const Chunk<Bytes>& chunk) {
  *reinterpret_cast<Chunk<Bytes>*>(dest) = chunk;
}

// Calls `put(k, get(k))` for each k below `Depth` that is `wanted`, with all gets before the puts.
template <int Depth, class Wanted, class Get, class Put>
GSHMEM_DEVICE void batch(Wanted wanted, Get get, Put put) {
  decltype(get(0)) held[Depth] = {};
  GSHMEM_UNROLL
  for (int k = 0; k < Depth; ++k) {
    if (wanted(k)) held[k] = get(k);
  }
  GSHMEM_UNROLL
  for (int k = 0; k < Depth; ++k) {
    if (wanted(k)) put(k, held[k]);
  }
}

// Stores `pack_of(read(source))` at `dest` for the group's share of the packs. A lone wave runs one
// instruction at a time, so the main loop is kept free of tests and index arithmetic.
template <int Depth, class Group, class Read, class PackOf>
GSHMEM_DEVICE void move_packs(Group group, char* dest, const char* source, size_t packs, Read read,
                              PackOf pack_of) {
  unsigned step = 16 * group.size();
  const auto get = [&](int /*k*/) { return read((source += step) - step); };
  const auto put = [&](int /*k*/, const auto& held) {
    write((dest += step) - step, pack_of(held));
  };
  auto left = static_cast<ptrdiff_t>(16 * (packs - group.rank()));
  dest += size_t{16} * group.rank();
  source += size_t{16} * group.rank();

  const auto all = [](int) { return true; };

  // Prefetches keep bytes in flight without registers. They only slow down a source that is short
  // enough to be in the cache, or a grid that is large enough to fill the memory's queues.
  if constexpr (can_prefetch && Depth > 1) {
    constexpr unsigned depth = Depth - 1;  // which leaves registers for their address
    constexpr unsigned batches_ahead = 4;
    if (packs > (1 << 16) && threads_in_grid() <= (1 << 14)) {
      GSHMEM_NO_UNROLL
      for (; left > ptrdiff_t{batches_ahead + 1} * depth * step; left -= depth * step) {
        prefetch(source + (batches_ahead * depth * step + 16 * (depth - 1) * group.rank()));
        batch<depth>(all, get, put);
      }
    }
  }
  const unsigned short_of_a_batch = (Depth - 1) * step;
  GSHMEM_NO_UNROLL
  while (left > static_cast<ptrdiff_t>(short_of_a_batch)) {
    hide_from_optimizer(step);
    batch<Depth>(all, get, put);
    left -= size_t{Depth} * step;
  }
  if constexpr (Depth > 1) {
    if (left <= 0) return;
    batch<Depth - 1>([&](int k) { return k * step < static_cast<unsigned>(left); }, get, put);
  }
}

template <size_t Bytes>
using Width = std::integral_constant<size_t, Bytes>;

// Calls `action` with the widest Width that divides `bits`, so that no element is torn.
template <size_t Widest, class Action>
GSHMEM_DEVICE void with_width(uintptr_t bits, Action action) {
  if constexpr (Widest > 1) {
    if (bits % Widest != 0) return with_width<Widest / 2>(bits, action);
  }
  action(Width<Widest>{});
}

template <class Group>
GSHMEM_DEVICE void copy_few(Group group, char* dest, const char* source, unsigned bytes) {
  with_width<8>(address_of(dest) | address_of(source) | bytes, [&](auto width) {
    constexpr unsigned step = decltype(width)::value;
    GSHMEM_NO_UNROLL
    for (unsigned at = group.rank() * step; at < bytes; at += group.size() * step) {
      write(dest + at, read<step>(source + at));
    }
  });
}

template <size_t Count>
struct Words {
  uint32_t at[Count];
};

template <size_t Count>
GSHMEM_DEVICE Words<Count> read_words(const char* source) {
  Words<Count> words;
  GSHMEM_UNROLL
  for (size_t w = 0; w < Count; ++w) words.at[w] = read<4>(source + 4 * w).words[0];
  return words;
}

// Stores aligned packs, each gathered in registers from the aligned words around it. Unless the
// source is aligned to words, it reads up to 3 bytes before and after the packs.
template <class Group>
GSHMEM_DEVICE void copy_shifted_packs(Group group, char* dest, const char* source, size_t packs) {
  const unsigned skew = address_of(source) % 4;
  if (skew == 0) {
    return move_packs<GSHMEM_COPY_DEPTH>(
        group, dest, source, packs, [](const char* from) { return read_words<4>(from); },
        [](const Words<4>& words) {
          return Pack{{words.at[0], words.at[1], words.at[2], words.at[3]}};
        });
  }
  // Five words a pack, in as many registers as the others take.
  move_packs<(4 * GSHMEM_COPY_DEPTH + 1) / 5>(
      group, dest, source - skew, packs, [](const char* from) { return read_words<5>(from); },
      [&](const Words<5>& words) {
        Pack pack;
        GSHMEM_UNROLL
        for (int w = 0; w < 4; ++w) {
          const uint64_t pair = uint64_t{words.at[w + 1]} << 32 | words.at[w];
          pack.words[w] = static_cast<uint32_t>(pair >> (8 * skew));
        }
        return pack;
      });
}

// A group type may bring a faster overload of this.
template <class Group>
GSHMEM_DEVICE void copy_packs(Group group, char* dest, const char* source, size_t packs) {
  move_packs<GSHMEM_COPY_DEPTH>(
      group, dest, source, packs, [](const char* from) { return read<16>(from); },
      [](const Pack& pack) { return pack; });
}

// Instructions dominate the latency of a short message, so it has a path without a loop.
template <class Group>
GSHMEM_DEVICE bool is_short(Group group, const void* dest, const void* source, size_t bytes) {
  return (address_of(dest) | address_of(source) | bytes) % 8 == 0 &&
         bytes <= size_t{16} * group.size();
}

template <class Group>
GSHMEM_DEVICE void copy_short(Group group, char* dest, const char* source, unsigned bytes) {
  const auto at = [&](int k) { return 8 * (group.rank() + k * group.size()); };
  batch<2>([&](int k) { return at(k) < bytes; }, [&](int k) { return read<8>(source + at(k)); },
           [&](int k, const Chunk<8>& word) { write(dest + at(k), word); });
}

// Any size and alignment. It does not synchronize the group.
template <class Group>
GSHMEM_DEVICE void copy_bytes(Group group, char* dest, const char* source, size_t bytes) {
  if (__builtin_expect(is_short(group, dest, source, bytes), 1)) {
    return copy_short(group, dest, source, static_cast<unsigned>(bytes));
  }
  if ((address_of(dest) | address_of(source) | bytes) % 16 != 0) {
    if (bytes < 32) return copy_few(group, dest, source, static_cast<unsigned>(bytes));
    const uintptr_t misfit = address_of(source) - address_of(dest);
    // The margins keep the reads of copy_shifted_packs inside the source.
    const unsigned margin = misfit % 4 != 0 ? 3 : 0;
    const unsigned head = margin + (0 - address_of(dest) - margin) % 16;
    const size_t end = head + (bytes - head - margin) / 16 * 16;
    GSHMEM_NO_UNROLL
    for (int edge = 0; edge < 2; ++edge) {
      const size_t at = edge == 0 ? 0 : end;
      copy_few(group, dest + at, source + at,
               edge == 0 ? head : static_cast<unsigned>(bytes - end));
    }
    dest += head;
    source += head;
    bytes = end - head;
    if (misfit % 16 != 0) return copy_shifted_packs(group, dest, source, bytes / 16);
  }
  copy_packs(group, dest, source, bytes / 16);
}

// Visits every `step`th byte of strided blocks, without a division for each.
template <class Byte>
class StridedCursor {
 public:
  GSHMEM_DEVICE StridedCursor(Byte* start, unsigned block, ptrdiff_t stride, unsigned first,
                              unsigned step)
      : row_(start + first / block * stride),
        stride_(stride),
        block_(block),
        at_(first % block),
        rows_a_step_(step / block),
        rest_of_step_(step % block) {}

  GSHMEM_DEVICE Byte* next() {
    Byte* const here = row_ + at_;
    at_ += rest_of_step_;
    const bool wraps = at_ >= block_;
    if (wraps) at_ -= block_;
    row_ += (rows_a_step_ + (wraps ? 1 : 0)) * stride_;
    return here;
  }

 private:
  Byte* row_;
  ptrdiff_t stride_;
  unsigned block_;
  unsigned at_;
  unsigned rows_a_step_;
  unsigned rest_of_step_;
};

// Treats all blocks as one array of words, so that short ones keep the whole group busy.
template <class Group>
GSHMEM_DEVICE void copy_short_blocks(Group group, char* dest, const char* source,
                                     const Shape& shape) {
  const uintptr_t bits =
      address_of(dest) | address_of(source) | shape.block | shape.dest_stride | shape.source_stride;
  with_width<16>(bits, [&](auto width) {
    constexpr unsigned bytes = decltype(width)::value;
    constexpr int depth = bytes == 16 ? 2 : 4;
    const auto block = static_cast<unsigned>(shape.block);
    const unsigned first = bytes * group.rank();
    const unsigned step = bytes * group.size();
    StridedCursor<const char> from(source, block, shape.source_stride, first, step);
    StridedCursor<char> to(dest, block, shape.dest_stride, first, step);
    GSHMEM_NO_UNROLL
    for (auto left = static_cast<ptrdiff_t>(shape.bytes() - first); left > 0;
         left -= depth * step) {
      batch<depth>([&](int k) { return k * step < left; },
                   [&](int /*k*/) { return read<bytes>(from.next()); },
                   [&](int /*k*/, const Chunk<bytes>& word) { write(to.next(), word); });
    }
  });
}

template <class Group>
GSHMEM_DEVICE void copy_shape(Group group, void* dest, const void* source, const Shape& shape) {
  const bool whole = shape.contiguous();
  if (!whole && shape.block != 0 && shape.block < size_t{64} * group.size()) {
    return copy_short_blocks(group, advance(dest, 0), advance(source, 0), shape);
  }
  const auto blocks = static_cast<ptrdiff_t>(whole ? 1 : shape.count);
  GSHMEM_NO_UNROLL
  for (ptrdiff_t i = 0; i < blocks; ++i) {
    copy_bytes(group, advance(dest, i * shape.dest_stride),
               advance(source, i * shape.source_stride), whole ? shape.bytes() : shape.block);
  }
}

}  // namespace gshmem::detail
