// The steps of a channel that move data. The host works them out, and a channel adds only where its
// chunk and its slots lie: a short call's time is mostly its instructions. C++17.
#pragma once

#include <gshmem/device/combine.hpp>

namespace gshmem::impl {

// Where this PE maps something of each member's. All are aligned to packs.
struct MemberTables {
  enum Table : uint8_t { team_memory, source, dest, none };
  uintptr_t addresses[none][detail::max_radix];
};

// Member i's address is its entry in `table`, `offset`, i times `pitch`, and that of its `part`.
struct MoveEnd {
  enum Part : uint8_t { chunk, slot_to_fill, published_slot };
  uintptr_t offset = 0;
  size_t pitch = 0;
  MemberTables::Table table = MemberTables::none;
  Part part = chunk;
};

// Either copies a piece for each of `inputs` members, or folds them, from `first` on, into each of
// `outputs` members. Piece i has up to `limit` bytes of the chunk, from `start` + i `step` on.
struct Move {
  MoveEnd to;
  MoveEnd from;
  size_t limit = 0;
  size_t start = 0;
  uint32_t step = 0;
  uint8_t inputs = 0;
  uint8_t outputs = 0;  // none in a copy
  uint8_t first = 0;
  // The block that a member keeps passes through no ring. It is not copied, or read from `kept`.
  uint8_t keeper = UINT8_MAX;
  uintptr_t kept = 0;
};

// Some whole waves of a block. They cannot synchronize.
struct Waves {
  unsigned own_rank;
  unsigned threads;

  [[nodiscard]] GSHMEM_DEVICE unsigned rank() const { return own_rank; }
  [[nodiscard]] GSHMEM_DEVICE unsigned size() const { return threads; }
};

// The block, whose size is a power of two, splits up to call `body(waves, i)` for each piece.
template <class Group, class Body>
GSHMEM_DEVICE void for_each_piece(Group group, unsigned pieces, Body body) {
  constexpr unsigned wave = 32;
  Waves waves{group.rank(), group.size()};
  unsigned first = 0;
  unsigned at_once = 1;
  GSHMEM_NO_UNROLL
  for (; at_once < pieces && waves.threads > wave; at_once *= 2) {
    waves.threads /= 2;
    if (waves.own_rank >= waves.threads) first += at_once;
    waves.own_rank &= waves.threads - 1;
  }
  GSHMEM_NO_UNROLL
  for (unsigned i = first; i < pieces; i += at_once) body(waves, i);
}

// One move of one chunk. It works on several members at once, to wait for the memory only once.
template <class Group>
class Mover {
 public:
  using Pack = detail::Pack;

  // `to` and `from` are where the ends' parts lie, and `chunk` is within a block.
  GSHMEM_DEVICE Mover(Group group, const MemberTables& tables, const Move& move, size_t to,
                      size_t from, size_t chunk)
      : group_(group),
        tables_(tables),
        move_(move),
        to_(move.to.offset + to),
        from_(move.from.offset + from),
        kept_(move.kept != 0 ? move.kept + chunk : 0) {}

  GSHMEM_DEVICE void run(detail::AnyReducer reducer, size_t chunk_bytes) const {
    if (move_.start >= chunk_bytes || move_.limit == 0) return;
    if (move_.outputs == 0) return copy(chunk_bytes);
    const size_t bytes = detail::smaller(move_.limit, chunk_bytes - move_.start);
    const bool is_aligned = to_ % 16 == 0 && (from_ | kept_) % 4 == 0 && move_.inputs != 0;
    const size_t whole = is_aligned ? bytes / 16 * 16 : 0;
    // Real sums have loops of their own, and a single input needs no arithmetic.
    const bool sums = reducer.op == Op::sum;
    if (move_.inputs == 1 || (sums && reducer.type == GSHMEM_TYPE_FLOAT)) {
      fold_packs_of<4>(detail::Reducer<float, Op::sum>{}, whole);
    } else if (sums && reducer.type == GSHMEM_TYPE_DOUBLE) {
      fold_packs_of<4>(detail::Reducer<double, Op::sum>{}, whole);
    } else {
      fold_packs_of<1>(reducer, whole);
    }
    fold_rest(reducer, whole, bytes);
  }

 private:
  static constexpr unsigned depth = 4;

  [[nodiscard]] GSHMEM_DEVICE char* at(const MoveEnd& end, uintptr_t offset, unsigned i) const {
    const uintptr_t base = end.table != MemberTables::none ? tables_.addresses[end.table][i] : 0;
    return detail::address_in(base, offset + i * end.pitch);
  }
  [[nodiscard]] GSHMEM_DEVICE const char* input(unsigned i) const {
    return i == move_.keeper ? detail::global_address(kept_)
                             : at(move_.from, from_, move_.first + i);
  }
  [[nodiscard]] GSHMEM_DEVICE char* output(unsigned i) const { return at(move_.to, to_, i); }

  GSHMEM_DEVICE void copy(size_t chunk_bytes) const {
    for_each_piece(group_, move_.inputs, [&](Waves waves, unsigned i) {
      const size_t start = size_t{i} * move_.step;
      if (start >= chunk_bytes || (i == move_.keeper && kept_ == 0) || output(i) == input(i))
        return;
      detail::copy_bytes(waves, output(i), input(i),
                         detail::smaller(move_.limit, chunk_bytes - start));
    });
  }

  template <unsigned Width, class R>
  GSHMEM_DEVICE void fold_packs_of(R reducer, size_t bytes) const {
    if ((from_ | kept_) % 16 == 0) {
      fold_whole<Width>(reducer, bytes, [](const char* from) { return detail::read<16>(from); });
    } else {
      fold_whole<Width>(reducer, bytes, [](const char* from) {
        return detail::bit_cast<Pack>(detail::read_words<4>(from));
      });
    }
  }

  // Each thread keeps `depth` packs of `Width` inputs in flight.
  template <unsigned Width, class R, class Read>
  GSHMEM_DEVICE void fold_whole(R reducer, size_t bytes, Read read) const {
    const unsigned stride = 16 * group_.size();
    GSHMEM_NO_UNROLL
    for (size_t at = size_t{16} * group_.rank(); at < bytes; at += size_t{depth} * stride) {
      const auto left = static_cast<unsigned>(detail::smaller(bytes - at, size_t{depth} * stride));
      const auto for_each_pack = [&](auto body) {
        GSHMEM_UNROLL
        for (unsigned k = 0; k < depth; ++k) {
          if (k == 0 || k * stride < left) body(k);
        }
      };
      Pack sums[depth] = {};
      GSHMEM_NO_UNROLL
      for (unsigned done = 0; done < move_.inputs; done += Width) {
        Pack terms[Width][depth] = {};
        GSHMEM_UNROLL
        for (unsigned i = 0; i < Width; ++i) {
          if (done + i >= move_.inputs) continue;
          const char* source = input(done + i) + at;
          for_each_pack([&](unsigned k) { terms[i][k] = read(source + k * stride); });
        }
        GSHMEM_UNROLL
        for (unsigned i = 0; i < Width; ++i) {
          if (done + i >= move_.inputs) continue;
          GSHMEM_UNROLL
          for (unsigned k = 0; k < depth; ++k) {
            sums[k] = done + i == 0 ? terms[i][k] : fold_packs(reducer, sums[k], terms[i][k]);
          }
        }
      }
      GSHMEM_NO_UNROLL
      for (unsigned i = 0; i < move_.outputs; ++i) {
        char* dest = output(i) + at;
        for_each_pack([&](unsigned k) { detail::write(dest + k * stride, sums[k]); });
      }
    }
  }

  GSHMEM_DEVICE void fold_rest(detail::AnyReducer reducer, size_t start, size_t end) const {
    GSHMEM_NO_UNROLL
    for (size_t at = start + size_t{16} * group_.rank(); at < end; at += 16 * group_.size()) {
      const auto bytes = static_cast<unsigned>(detail::smaller<size_t>(end - at, 16));
      Pack sum = move_.inputs == 0 ? identity_pack(reducer) : Pack{};
      GSHMEM_NO_UNROLL
      for (unsigned i = 0; i < move_.inputs; ++i) {
        const Pack term = detail::read_pack(input(i) + at, bytes);
        sum = i == 0 ? term : fold_packs(reducer, sum, term);
      }
      GSHMEM_NO_UNROLL
      for (unsigned i = 0; i < move_.outputs; ++i) detail::write_pack(output(i) + at, sum, bytes);
    }
  }

  Group group_;
  const MemberTables& tables_;
  const Move& move_;
  uintptr_t to_;
  uintptr_t from_;
  uintptr_t kept_;
};

}  // namespace gshmem::impl
