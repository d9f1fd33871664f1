// Indexed transfers and accumulates by every group of every PE.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

// Each group has a row of `count` pairs in `rows` on the next PE. All share the rest, on the last.
struct Scatters : CompiledOnce {
  const size_t* indices;  // a permutation
  size_t count;
  const int32_t* values;  // `count` pairs
  int32_t* rows;
  int32_t* fetched;  // local, a row for each group
  int32_t* sums;     // `count` pairs
  int8_t* least;     // of every fourth byte of `values`, in reverse
  double* extremes;  // the lowest and the highest number of a group
  Complex<float>* total;

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    const DeviceContext& ctx = seat.ctx;
    const int owner = ctx.n_pes() - 1;
    const size_t row = 2 * count * seat.index;
    ctx.put_indexed(group, rows + row, indices, values, 2, count, seat.next());
    ctx.quiet(group);
    ctx.get_indexed(group, fetched + row, rows + row, indices, 2, count, seat.next());
    for (size_t i = group.rank(); i < 2 * count; i += group.size()) {
      EXPECT(fetched[row + i] == values[i]);
    }

    ctx.accumulate_indexed<Op::sum>(group, sums, indices, values, 2, count, owner);
    ctx.accumulate_strided<Op::min>(group, least + count - 1, -1,
                                    reinterpret_cast<const int8_t*>(values), 4, 1, count, owner);
    const double number = 1 + seat.index + seat.groups * ctx.my_pe();
    EXPECT(ctx.atomic(group, Atomic::min, extremes, -number, owner) <= 0);
    if (group.rank() == 0) {
      const Complex<float> term{1, -2};
      ctx.accumulate<Op::sum>(Thread{}, total, &term, 1, owner);
      ctx.atomic(Thread{}, Atomic::max, extremes + 1, number, owner);
    }
    ctx.quiet(group);
  }
};

}  // namespace gshmem::test
