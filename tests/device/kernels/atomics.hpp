// Every group of every PE updates the same words of the last PE.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

template <class T>
struct Contended {
  T added;     // starts at first_ticket
  T swapped;   // gets each ticket plus 1
  T compared;  // rises by compare-and-swap
  T won;       // counts those that succeeded
  T bits;
};

// Integers soon wrap around, or carry into their upper half.
template <class T>
inline constexpr T first_ticket = std::is_integral_v<T> ? static_cast<T>(0xfffffff0U) : T{16};

template <class T>
struct Tickets {
  Contended<T>* words;
  uint32_t* drawn;      // how often each ticket was fetched
  uint32_t* displaced;  // how often each value was swapped out

  template <class Group>
  GSHMEM_DEVICE void draw(Group group, const Seat& seat, unsigned tickets) const {
    const DeviceContext& ctx = seat.ctx;
    const int owner = ctx.n_pes() - 1;
    const auto count = [&](uint32_t* counts, T value) {
      const auto i = static_cast<uint32_t>(value);
      EXPECT(i <= tickets);
      if (i > tickets || group.rank() != group.size() - 1) return;
      ctx.atomic(Thread{}, Atomic::add, counts + i, 1, owner);
    };

    const T ticket = ctx.atomic(group, Atomic::add, &words->added, 1, owner) - first_ticket<T>;
    count(drawn, ticket);
    count(displaced, ctx.atomic(group, Atomic::set, &words->swapped, ticket + 1, owner));
    const T now = ctx.atomic(group, Atomic::fetch, &words->added, 0, owner) - first_ticket<T>;
    EXPECT(now > ticket);

    // Retrying until it succeeds would take time quadratic in the number of groups.
    T expected = 0;
    for (int tries = 0; tries < 2; ++tries) {
      const T seen = ctx.compare_swap(group, &words->compared, expected, expected + 1, owner);
      if (seen == expected) ctx.atomic(group, Atomic::add, &words->won, 1, owner);
      EXPECT(seen >= expected);
      expected = seen == expected ? seen + 1 : seen;
    }
    if constexpr (std::is_integral_v<T>) flip_own_bit(group, seat, owner);
  }

  template <class Group>
  GSHMEM_DEVICE void flip_own_bit(Group group, const Seat& seat, int owner) const {
    const unsigned position = seat.index * seat.ctx.n_pes() + seat.ctx.my_pe();
    if (position >= 8 * sizeof(T)) return;
    const T bit = T{1} << (8 * sizeof(T) - 1 - position);
    GSHMEM_NO_UNROLL
    for (int i = 0; i < 6; ++i) {
      const Atomic op = i < 2 ? Atomic::bit_or : i < 4 ? Atomic::bit_xor : Atomic::bit_and;
      const T old =
          seat.ctx.atomic(group, op, &words->bits, op == Atomic::bit_and ? ~bit : bit, owner);
      EXPECT(((old & bit) != 0) == (i == 1 || i == 2 || i == 4));
    }
  }
};

struct Atomics : CompiledOnce {
  Tickets<uint32_t> narrow;
  Tickets<int64_t> wide;
  Tickets<float> single;
  Tickets<double> precise;
  unsigned rounds;

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    const unsigned tickets = rounds * seat.groups * seat.ctx.n_pes();
    for (unsigned round = 0; round < rounds; ++round) {
      narrow.draw(group, seat, tickets);
      wide.draw(group, seat, tickets);
      single.draw(group, seat, tickets);
      precise.draw(group, seat, tickets);
    }
  }
};

// A lock built from relaxed atomics and fences guards plain increments of PE 0's words. Nothing
// spins while the lock is held, so threads of one wave may compete.
struct Locked : CompiledOnce {
  uint32_t* lock;
  uint32_t* counters;
  unsigned n_counters;
  unsigned rounds;

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    const DeviceContext& ctx = seat.ctx;
    for (unsigned done = 0, tries = 1; done < rounds; ++tries) {
      if (ctx.compare_swap(group, lock, 0, 1, 0) == 0) {
        ctx.fence(group);
        for (unsigned i = group.rank(); i < n_counters; i += group.size()) {
          uint32_t* mapped = ctx.ptr(counters, 0);
          mapped != nullptr ? void(++mapped[i])
                            : ctx.p(counters + i, ctx.g(counters + i, 0) + 1, 0);
        }
        ctx.fence(group);
        EXPECT(ctx.atomic(group, Atomic::set, lock, 0, 0) == 1);
        ++done;
      }
      detail::pause();
      if (tries % 256 == 0 && !group.all(!ctx.failed())) return;
    }
  }
};

}  // namespace gshmem::test
