// The timed kernels. `Context` is gshmem::DeviceContext, or a twin's class with the same calls.
// PE 0 drives the one-sided ones, and PE 1 is their target.
#pragma once

#include <gshmem/device.hpp>

#include "device/patterns.hpp"

namespace gshmem::bench {

// A block's share of a transfer. All shares are as well or as badly aligned as the whole.
struct Slice {
  __device__ explicit Slice(size_t whole) {
    const size_t share = detail::round_up((whole + gridDim.x - 1) / gridDim.x, 256);
    begin = detail::smaller(blockIdx.x * share, whole);
    bytes = detail::smaller(share, whole - begin);
  }

  size_t begin;
  size_t bytes;
};

// A kernel makes one transfer: a block that repeated its slice would find it in a cache.
template <class Context, class Group>
__global__ void put_slices(Context ctx, uint8_t* dest, const uint8_t* source, size_t bytes) {
  const Slice mine(bytes);
  ctx.put(Group{}, dest + mine.begin, source + mine.begin, mine.bytes, 1);
}

template <class Context, class Group>
__global__ void get_slices(Context ctx, uint8_t* dest, const uint8_t* source, size_t bytes) {
  const Slice mine(bytes);
  ctx.get(Group{}, dest + mine.begin, source + mine.begin, mine.bytes, 1);
}

// Every wave or block of a full grid puts `bytes` of its own.
template <class Context, class Group, bool then_quiet = false>
__global__ void put_pieces(Context ctx, uint8_t* dest, const uint8_t* source, size_t bytes) {
  const unsigned thread = (blockIdx.x * blockDim.x) + threadIdx.x;
  const size_t at = bytes * (std::is_same_v<Group, Wave> ? thread / warpSize : blockIdx.x);
  ctx.put(Group{}, dest + at, source + at, bytes, 1);
  if constexpr (then_quiet) ctx.quiet(Group{});
}

template <class Context>
__global__ void put_a_word_each(Context ctx, uint64_t* dest, Words words) {
  const unsigned thread = (blockIdx.x * blockDim.x) + threadIdx.x;
  ctx.p(dest + thread, words(thread), 1);
}

template <class Context>
__global__ void do_nothing(Context /*ctx*/) {}

// The time to reach a word depends on which part of the cache holds it, by up to 40%. So signals
// and counters rotate over many words.
constexpr size_t word_slots = 64;
constexpr size_t word_slot_stride = 528;
__host__ __device__ inline size_t word_slot(uint64_t i) {
  return i % word_slots * word_slot_stride;
}

template <class Context, class Group>
__global__ void ping_pong(Context ctx, int me, uint8_t* dest, const uint8_t* source, size_t bytes,
                          uint64_t* signal, uint64_t n) {
  // Odd hops go from PE 0 to PE 1, and even ones back.
  for (uint64_t hop = 1; hop <= 2 * n; ++hop) {
    uint64_t* word = signal + word_slot((2 * n - hop) / 2);
    if (static_cast<int>(hop % 2) != me) {
      ctx.put_signal_nbi(Group{}, dest, source, bytes, word, hop, Signal::set, 1 - me);
    } else if (!ctx.wait(Group{}, word, Cmp::ge, hop)) {
      return;
    }
  }
}

constexpr size_t put_slots = 1024;

template <class Context>
__global__ void put_words(Context ctx, uint64_t* dest, Words words, uint64_t n) {
  for (uint64_t i = 0; i < n; ++i) ctx.p(dest + (i % put_slots), words(i % put_slots), 1);
  ctx.quiet(Thread{});
}

// Gets walk over more cache lines than a compute unit keeps, so that each one reaches the peer.
constexpr size_t get_span_words = size_t{1} << 17U;
__host__ __device__ inline size_t get_slot(uint64_t i) { return i * 16 % get_span_words; }

template <class Context>
__global__ void get_words(Context ctx, uint64_t* total, const uint64_t* source, uint64_t n) {
  uint64_t sum = 0;
  GSHMEM_NO_UNROLL  // one at a time: this is a latency
      for (uint64_t i = 0; i < n; ++i) sum += ctx.g(source + get_slot(i), 1);
  *total = sum;
}

template <class Context>
__global__ void fetch_adds(Context ctx, uint64_t* total, uint64_t* counter, uint64_t n) {
  uint64_t sum = 0;
  GSHMEM_NO_UNROLL
  for (uint64_t i = 0; i < n; ++i)
    sum += ctx.atomic(Thread{}, Atomic::add, counter + word_slot(i), 1, 1);
  *total = sum;
}

template <class Context>
__global__ void barriers(Context ctx, uint64_t* passed, uint64_t n) {
  uint64_t i = 0;
  while (i < n && ctx.barrier(Block{})) ++i;
  if (threadIdx.x == 0) *passed = i;
}

template <class Context>
__global__ void sums(Context ctx, float* dest, const float* source, size_t count, uint64_t n) {
  for (uint64_t i = 0; i < n; ++i) {
    if (!ctx.template reduce<Op::sum>(Block{}, dest, source, count)) return;
  }
}

template <class Context>
__global__ void collects(Context ctx, float* dest, const float* source, size_t count, uint64_t n) {
  for (uint64_t i = 0; i < n; ++i) {
    if (!ctx.collect(Block{}, dest, source, count)) return;
  }
}

template <class Context>
__global__ void alltoalls(Context ctx, float* dest, const float* source, size_t count, uint64_t n) {
  for (uint64_t i = 0; i < n; ++i) {
    if (!ctx.alltoall(Block{}, dest, source, count)) return;
  }
}

}  // namespace gshmem::bench
