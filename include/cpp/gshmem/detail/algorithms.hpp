// SPDX-License-Identifier: MIT
// The collective algorithms of one group of threads.
//
// A team whose members map each other is a tree of small groups, whose first members represent them
// on the next level. A team that is one group is flat. Any other team has only the barrier of the
// whole team, and takes only the algorithms of alltoalls and collects.
//
// Each collective has two paths. The direct one, for a flat team with symmetric buffers, copies
// every byte once; it starts after the barrier in which the members agree on it. The staged one
// passes any buffers through scratch memory of a fixed size.
//
// The algorithms run on an executor `x`, which provides:
//
//   my_pe(), n_pes(), radix(), flat()
//   levels(), reaches_top()    The levels that this PE is on, and whether the last is the top.
//   group_size(level), group_index(level), member(level, index)
//   stage(), stage_bytes()     Symmetric scratch memory.
//   barrier(level)             Completes all that went before, and waits for this PE's group on a
//                              level, or for the `whole_team`.
//   for_each_round(n, body)    Calls `body(round)`.
//   put(...), get(...)         Start a transfer with any member, by whatever route.
//   copy(...)                  A local transfer, after all before it and before all after it.
//   combine(reducer, dest, to, source, from, bytes)
//                              Ordered like a copy. Folds `source` of `from` in order into `dest`
//                              of `to`. No `from` gives the identity, no `to` means here.
#pragma once

#include <gshmem/detail/arithmetic.hpp>
#include <gshmem/detail/shape.hpp>
#include <gshmem/detail/signature.hpp>

namespace gshmem::detail {

// In place of a level.
inline constexpr int whole_team = -1;

// Evenly spaced members of this PE's group on a level, or of the whole team.
struct Members {
  int count = 0;
  int first = 0;
  int stride = 1;
  int level = whole_team;
};

struct Range {
  size_t offset;
  size_t bytes;

  [[nodiscard]] GSHMEM_HOST_DEVICE Range within(const Range& other) const {
    const size_t begin = offset < other.offset ? other.offset : offset;
    const size_t end = smaller(offset + bytes, other.offset + other.bytes);
    return {begin, end > begin ? end - begin : 0};
  }
};

// One of `parts` shares. They end on whole cache lines, and so on whole elements.
GSHMEM_HOST_DEVICE Range share_of(size_t bytes, int index, int parts) {
  const size_t share = round_up(divide_up(bytes, parts), 128);
  return Range{smaller(share * index, bytes), share}.within({0, bytes});
}

// The PE `distance` places further round the team. Starting at different PEs spreads the load.
template <class X>
GSHMEM_DEVICE int pe_after(const X& x, int distance) {
  const int pe = x.my_pe() + distance;
  return pe < x.n_pes() ? pe : pe - x.n_pes();
}

template <class X>
GSHMEM_DEVICE int highest_level_below_top(const X& x) {
  return x.levels() - (x.reaches_top() ? 2 : 1);
}

// A barrier of the whole team is a series of the groups' barriers, up the tree and down again.
template <class X>
GSHMEM_DEVICE int barrier_steps(const X& x, int level = whole_team) {
  return level != whole_team || x.flat() ? 1 : x.levels() + highest_level_below_top(x) + 1;
}

template <class X>
GSHMEM_DEVICE int barrier_level(const X& x, int level, int step) {
  if (level != whole_team) return level;
  return x.flat() ? 0 : step < x.levels() ? step : barrier_steps(x) - 1 - step;
}

template <class X, class Body>
GSHMEM_DEVICE void for_each_chunk(X& x, size_t bytes, size_t chunk_bytes, Body body) {
  keep_in_memory(bytes);
  x.for_each_round(divide_up(bytes, chunk_bytes), [&](size_t round) {
    const Range chunk{round * chunk_bytes, smaller(chunk_bytes, bytes - round * chunk_bytes)};
    keep_in_memory(chunk);
    body(chunk);
  });
}

// Broadcasts the stage down the tree from the top group.
template <class X>
GSHMEM_DEVICE void spread_stage(X& x, size_t bytes, bool has_it) {
  keep_in_memory(bytes);
  for (int level = highest_level_below_top(x); level >= 0; --level) {
    x.barrier(level);
    if (x.group_index(level) != 0 && !has_it) {
      x.get(x.stage(), x.stage(), Shape{bytes}, x.member(level, 0));
    }
    x.barrier(level);
  }
}

// Reduces the stage over the team, in place. Each member of a group folds one share.
template <class X, class R>
GSHMEM_DEVICE void reduce_stage(X& x, R reducer, size_t bytes) {
  keep_in_memory(bytes);
  for (int level = 0; level < x.levels(); ++level) {
    const Members group{x.group_size(level), 0, 1, level};
    const Members leader{1, 0, 1, level};
    const Range share = share_of(bytes, x.group_index(level), group.count);
    char* data = x.stage() + share.offset;
    keep_in_memory(level, group, leader, share, data);
    x.barrier(level);
    x.combine(reducer, data, level > highest_level_below_top(x) ? group : leader, data, group,
              share.bytes);
    x.barrier(level);
  }
  spread_stage(x, bytes, false);
}

// Reduces `bytes` of `source`, and leaves the part `wanted` of the result at `dest`.
template <class X, class R>
GSHMEM_DEVICE void reduce_staged(X& x, R reducer, void* dest, Range wanted, const void* source,
                                 size_t bytes) {
  keep_in_memory(dest, wanted, source);
  for_each_chunk(x, bytes, x.stage_bytes(), [&](const Range& chunk) {
    x.copy(x.stage(), advance(source, chunk.offset), Shape{chunk.bytes});
    reduce_stage(x, reducer, chunk.bytes);
    const Range part = wanted.within(chunk);
    if (part.bytes == 0) return;
    x.copy(advance(dest, part.offset - wanted.offset), x.stage() + (part.offset - chunk.offset),
           Shape{part.bytes});
  });
}

// Needs a symmetric source and destination.
template <class X, class R>
GSHMEM_DEVICE void reduce_direct(X& x, R reducer, void* dest, const void* source, size_t bytes) {
  const Range share = share_of(bytes, x.my_pe(), x.n_pes());
  const Members all{x.n_pes()};
  x.combine(reducer, advance(dest, share.offset), all, advance(source, share.offset), all,
            share.bytes);
}

// Each pass multiplies by the radix the span of PEs that a PE's partial result covers.
template <class X, class R>
GSHMEM_DEVICE void scan_staged(X& x, R reducer, void* dest, const void* source, size_t bytes,
                               bool inclusive) {
  const size_t half = x.stage_bytes() / 2;
  keep_in_memory(dest, source);
  const auto partial = [&](int which) { return x.stage() + which * half; };
  for_each_chunk(x, bytes, half, [&](const Range& chunk) {
    int current = 0;
    x.copy(partial(current), advance(source, chunk.offset), Shape{chunk.bytes});
    for (int64_t span = 1; span < x.n_pes(); span *= x.radix()) {
      const auto stride = static_cast<int>(span);
      const int before = smaller(x.my_pe() / stride, x.radix() - 1);
      const Members from{before + 1, x.my_pe() - before * stride, stride};
      keep_in_memory(current, span, from);
      x.barrier(whole_team);
      x.combine(reducer, partial(1 - current), Members{}, partial(current), from, chunk.bytes);
      current = 1 - current;
    }
    const int holder = inclusive ? x.my_pe() : x.my_pe() - 1;
    if (!inclusive) x.barrier(whole_team);
    x.combine(reducer, advance(dest, chunk.offset), Members{}, partial(current),
              Members{holder < 0 ? 0 : 1, holder}, chunk.bytes);
    x.barrier(whole_team);
  });
}

template <class X>
GSHMEM_DEVICE void broadcast_staged(X& x, void* dest, const void* source, size_t bytes, int root) {
  const bool is_root = x.my_pe() == root;
  keep_in_memory(dest, source, root, is_root);
  for_each_chunk(x, bytes, x.stage_bytes(), [&](const Range& chunk) {
    const Shape shape{chunk.bytes};
    if (is_root) x.copy(x.stage(), advance(source, chunk.offset), shape);
    x.barrier(whole_team);
    if (x.reaches_top()) {
      if (!is_root) x.get(x.stage(), x.stage(), shape, root);
      x.barrier(x.levels() - 1);
    }
    spread_stage(x, chunk.bytes, is_root);
    if (!is_root || dest != source) x.copy(advance(dest, chunk.offset), x.stage(), shape);
  });
}

// Starts putting this PE's block into the symmetric destination of all.
template <class X>
GSHMEM_DEVICE void put_to_all(X& x, void* place, const void* source, size_t bytes) {
  keep_in_memory(place, source, bytes);
  for (int distance = place == source ? 1 : 0; distance < x.n_pes(); ++distance) {
    x.put(place, source, Shape{bytes}, pe_after(x, distance));
  }
}

// The stage is a chunk of the result, into which the members put their parts. So none needs to know
// the others' sizes.
template <class X>
GSHMEM_DEVICE void collect_staged(X& x, void* dest, const void* source, Range mine, size_t total) {
  keep_in_memory(dest, source, mine);
  for_each_chunk(x, total, x.stage_bytes(), [&](const Range& chunk) {
    x.barrier(whole_team);
    if (const Range part = mine.within(chunk); part.bytes != 0) {
      put_to_all(x, x.stage() + (part.offset - chunk.offset),
                 advance(source, part.offset - mine.offset), part.bytes);
    }
    x.barrier(whole_team);
    x.copy(advance(dest, chunk.offset), x.stage(), Shape{chunk.bytes});
  });
}

// The blocks of an alltoall that has the same `shape` for every pair of PEs. A pitch is the
// distance from one PE's block to the next.
struct EvenBlocks {
  void* dest;
  const void* source;
  Shape shape;
  size_t dest_pitch;
  size_t source_pitch;

  [[nodiscard]] GSHMEM_HOST_DEVICE char* incoming(int pe) const {
    return advance(dest, pe * dest_pitch);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE const char* outgoing(int pe) const {
    return advance(source, pe * source_pitch);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t count_in(int /*pe*/) const { return shape.count; }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t count_out(int /*pe*/) const { return shape.count; }
};

// The blocks of an alltoall whose sizes vary. The arrays count units of `unit` bytes.
struct VariableBlocks {
  void* dest;
  const size_t* dest_offsets;
  const size_t* dest_counts;
  const void* source;
  const size_t* source_offsets;
  const size_t* source_counts;
  size_t unit;

  [[nodiscard]] GSHMEM_HOST_DEVICE char* incoming(int pe) const {
    return advance(dest, dest_offsets[pe] * unit);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE const char* outgoing(int pe) const {
    return advance(source, source_offsets[pe] * unit);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t count_in(int pe) const { return dest_counts[pe] * unit; }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t count_out(int pe) const {
    return source_counts[pe] * unit;
  }
};

// Contiguous bytes as elements, so that they can be cut anywhere.
GSHMEM_HOST_DEVICE Shape single_bytes(size_t count) { return {1, count, 1, 1}; }

// Needs a symmetric source, and suits any team.
template <class X>
GSHMEM_DEVICE void alltoall_direct(X& x, const EvenBlocks& blocks) {
  keep_in_memory(blocks);
  for (int distance = 0; distance < x.n_pes(); ++distance) {
    const int pe = pe_after(x, distance);
    x.get(blocks.incoming(pe), blocks.outgoing(x.my_pe()), blocks.shape, pe);
  }
}

// How a staged alltoall cuts blocks of at most `shape`, whose elements must fit the stage. A round
// stages one piece of as many blocks as fit.
struct AlltoallRounds {
  template <class X>
  GSHMEM_DEVICE AlltoallRounds(const X& x, const Shape& largest)
      : shape(largest),
        piece(smaller(shape.count, x.stage_bytes() / shape.block)),
        pieces(divide_up(shape.count, piece)),
        blocks_at_once(smaller<size_t>(x.stage_bytes() / (piece * shape.block), x.n_pes())),
        count(pieces * divide_up(x.n_pes(), blocks_at_once)) {}

  template <class X, class Blocks>
  GSHMEM_DEVICE void run(X& x, const Blocks& blocks, size_t round) const {
    const auto dense = static_cast<ptrdiff_t>(shape.block);
    const auto first = static_cast<int>(round / pieces * blocks_at_once);
    const int slots = smaller(static_cast<int>(blocks_at_once), x.n_pes() - first);
    const size_t done = round % pieces * piece;
    keep_in_memory(*this, blocks, first, slots, done);
    const auto slot = [&](int i) { return x.stage() + i * piece * shape.block; };
    for (int i = 0; i < slots; ++i) {
      const int pe = pe_after(x, first + i);
      if (blocks.count_out(pe) <= done) continue;
      const size_t elements = smaller(piece, blocks.count_out(pe) - done);
      x.copy(slot(i), blocks.outgoing(pe) + done * shape.source_stride,
             Shape{shape.block, elements, dense, shape.source_stride});
    }
    x.barrier(whole_team);
    for (int i = 0; i < slots; ++i) {
      const int pe = pe_after(x, x.n_pes() - first - i);
      if (blocks.count_in(pe) <= done) continue;
      const size_t elements = smaller(piece, blocks.count_in(pe) - done);
      x.get(blocks.incoming(pe) + done * shape.dest_stride, slot(i),
            Shape{shape.block, elements, shape.dest_stride, dense}, pe);
    }
    x.barrier(whole_team);
  }

  Shape shape;
  size_t piece;  // in elements
  size_t pieces;
  size_t blocks_at_once;
  size_t count;
};

// `largest` is the size in bytes of the team's largest block, and not 0.
template <class X>
GSHMEM_DEVICE void alltoall_staged(X& x, const VariableBlocks& blocks, size_t largest) {
  const AlltoallRounds rounds(x, single_bytes(largest));
  x.for_each_round(rounds.count, [&](size_t round) { rounds.run(x, blocks, round); });
}

template <class X>
GSHMEM_DEVICE void alltoall_staged(X& x, const EvenBlocks& blocks) {
  const Shape& shape = blocks.shape;
  // An element too large for the stage makes an alltoall of its own.
  const bool one_by_one = shape.block > x.stage_bytes();
  const AlltoallRounds rounds(x, one_by_one ? single_bytes(shape.block) : shape);
  keep_in_memory(blocks);
  x.for_each_round(rounds.count * (one_by_one ? shape.count : 1), [&](size_t round) {
    const size_t element = round / rounds.count;
    const EvenBlocks part{advance(blocks.dest, element * shape.dest_stride),
                          advance(blocks.source, element * shape.source_stride), rounds.shape,
                          blocks.dest_pitch, blocks.source_pitch};
    rounds.run(x, part, round % rounds.count);
  });
}

// A collective whose sizes are the same on every PE. `shape` is that of one PE's block:
// single_bytes(), except in a strided alltoall.
struct Call {
  Collective kind;
  void* dest;
  const void* source;
  Shape shape;
  int root = 0;
  bool strided = false;

  [[nodiscard]] GSHMEM_HOST_DEVICE bool reduces() const { return kind >= Collective::reduce; }
  // Whether the source, or the destination, holds a block for each PE.
  [[nodiscard]] GSHMEM_HOST_DEVICE bool scatters() const {
    return kind == Collective::alltoall || kind == Collective::reduce_scatter;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool gathers() const {
    return kind == Collective::alltoall || kind == Collective::collect;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool reads_source(int pe) const {
    return kind != Collective::broadcast || pe == root;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool needs_symmetric_dest() const {
    return kind == Collective::reduce || kind == Collective::collect;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool needs_symmetric_source() const {
    return kind != Collective::collect;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool is_scan() const {
    return kind == Collective::inclusive_scan || kind == Collective::exclusive_scan;
  }
  // How many PEs, from the first, contribute to the result of `pe`.
  [[nodiscard]] GSHMEM_HOST_DEVICE int contributors(int pe, int n_pes) const {
    return !is_scan() ? n_pes : kind == Collective::inclusive_scan ? pe + 1 : pe;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE EvenBlocks blocks() const {
    return {dest, source, shape, shape.count * shape.dest_stride,
            shape.count * shape.source_stride};
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE PackedCall packed(AnyReducer reducer) const {
    if (strided) return PackedCall::of(Collective::alltoall_strided, shape.block, shape.bytes());
    const int arithmetic = reducer.type << PackedCall::op_bits | static_cast<int>(reducer.op);
    return PackedCall::of(kind, reduces() ? arithmetic : root, shape.count);
  }
};

// Whether the direct path applies, given that the buffers it needs are symmetric. A scan in place
// would overwrite what others still read.
GSHMEM_HOST_DEVICE bool can_run_direct(const Call& call, bool flat) {
  return call.shape.bytes() != 0 && (call.kind == Collective::alltoall ||
                                     (flat && !(call.is_scan() && call.dest == call.source)));
}

template <class X, class R>
GSHMEM_DEVICE void run_direct(X& x, R reducer, const Call& call) {
  const size_t bytes = call.shape.bytes();
  const Range mine{bytes * x.my_pe(), bytes};
  switch (call.kind) {
    case Collective::broadcast:
      if (x.my_pe() == call.root && call.dest == call.source) break;
      x.get(call.dest, call.source, Shape{bytes}, call.root);
      break;
    case Collective::collect:
      put_to_all(x, advance(call.dest, mine.offset), call.source, bytes);
      break;
    case Collective::alltoall: alltoall_direct(x, call.blocks()); break;
    case Collective::reduce: reduce_direct(x, reducer, call.dest, call.source, bytes); break;
    default:
      x.combine(reducer, call.dest, Members{},
                advance(call.source, call.is_scan() ? 0 : mine.offset),
                Members{call.contributors(x.my_pe(), x.n_pes())}, bytes);
  }
  x.barrier(whole_team);
}

template <class X, class R>
GSHMEM_DEVICE void run_staged(X& x, R reducer, const Call& call) {
  const size_t bytes = call.shape.bytes();
  const Range mine{bytes * x.my_pe(), bytes};
  const size_t total = bytes * x.n_pes();
  const bool scatter = call.kind == Collective::reduce_scatter;
  // The members still compare their calls.
  if (bytes == 0) return x.barrier(whole_team);
  switch (call.kind) {
    case Collective::broadcast:
      return broadcast_staged(x, call.dest, call.source, bytes, call.root);
    case Collective::collect: return collect_staged(x, call.dest, call.source, mine, total);
    case Collective::alltoall: return alltoall_staged(x, call.blocks());
    case Collective::reduce:
    case Collective::reduce_scatter:
      return reduce_staged(x, reducer, call.dest, scatter ? mine : Range{0, bytes}, call.source,
                           scatter ? total : bytes);
    default:
      return scan_staged(x, reducer, call.dest, call.source, bytes,
                         call.kind == Collective::inclusive_scan);
  }
}

}  // namespace gshmem::detail
