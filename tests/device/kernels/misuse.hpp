// Bad calls, for a build with GSHMEM_DEVICE_CHECKS.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

enum class BadCall {
  put_signal,
  get_strided,
  put_indexed,
  p,
  atomic,
  wait,
  quiet,
  float_xor,
  broadcast,
  collectv,
  alltoallv
};

// Makes one call with `word`, `count` and `pe`. `zeros` are symmetric, and the call's other buffer.
struct Misuse : CompiledOnce {
  BadCall call;
  uint64_t* word;
  size_t count;
  int pe;
  uint64_t* zeros;

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    const DeviceContext& ctx = seat.ctx;
    switch (call) {
      case BadCall::put_signal:
        return ctx.put_signal(group, word, zeros + 8, count, zeros, 1, Signal::set, pe);
      case BadCall::get_strided: return ctx.get_strided(group, zeros, 1, word, -64, 1, count, pe);
      case BadCall::put_indexed: {
        const size_t index = count;
        return ctx.put_indexed(Thread{}, word, &index, zeros, 1, 1, pe);
      }
      case BadCall::p: return ctx.p(word, 1, pe);
      case BadCall::atomic: return EXPECT(ctx.atomic(group, Atomic::add, word, 1, pe) == 0);
      case BadCall::wait: return EXPECT(!ctx.wait(group, word, Cmp::eq, 0));
      case BadCall::quiet: return ctx.quiet(group, pe);
      case BadCall::float_xor:
        return EXPECT(ctx.atomic(group, Atomic::bit_xor, reinterpret_cast<float*>(word), 1, pe) ==
                      0);
      case BadCall::broadcast: return EXPECT(!ctx.broadcast(group, word, zeros, count, pe));
      case BadCall::collectv: return EXPECT(!ctx.collectv(group, word, count, zeros, count + 1));
      case BadCall::alltoallv:
        // No PE sends anything, but `word` holds the counts that this one expects.
        return EXPECT(!ctx.alltoallv(group, zeros + 8, word, zeros, zeros, zeros, zeros));
    }
  }
};

}  // namespace gshmem::test
