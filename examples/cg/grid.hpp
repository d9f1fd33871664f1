// The steps of an iteration, for all points of a strip, by a grid of threads. Nothing here
// communicates.
#pragma once

#include "strip.hpp"

// The threads that compute. They are few enough for several PEs to share a GPU.
constexpr unsigned blocks = 16;
constexpr unsigned threads = 256;

// A dot product is kept as one part for each block, and the PEs sum the parts. So no atomic is
// needed, and every run gives the same bits.
struct Scalars {
  static constexpr size_t doubles = blocks * Dots::count;

  Dots parts[blocks];
  Dots sums[blocks];  // the same, summed over the PEs
  uint64_t halos_arrived[2];
  uint64_t blocks_arrived;
};

template <class Visit>
__device__ void for_each_point(const Strip& s, Visit visit) {
  const unsigned columns = s.width - 2;
  for (unsigned i = (blockIdx.x * threads) + threadIdx.x; i < s.rows * columns;
       i += blocks * threads) {
    visit((((i / columns) + 1) * s.width) + (i % columns) + 1);
  }
}

// Stores this block's part of the sum of `term` over all points.
template <class Term>
__device__ void sum_points(const Strip& s, Scalars& scalars, Term term) {
  __shared__ Dots sums[threads];  // NOLINT(bugprone-dynamic-static-initializers)
  Dots sum{};
  for_each_point(s, [&](size_t at) { sum += term(at); });
  sums[threadIdx.x] = sum;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) scalars.parts[blockIdx.x] = sums[0];
}

__device__ inline void start(const Strip& s, Scalars& scalars) {
  sum_points(s, scalars, [&](size_t at) { return s.start(at); });
  if (blockIdx.x != 0 || threadIdx.x != 0) return;
  scalars.halos_arrived[0] = scalars.halos_arrived[1] = scalars.blocks_arrived = 0;
}

// Needs the halos.
__device__ inline void multiply(const Strip& s, int iteration) {
  for_each_point(s, [&](size_t at) { s.multiply(iteration, at); });
}

// Needs the sums.
__device__ inline void advance(const Strip& s, Scalars& scalars, int iteration) {
  Dots total{};
  for (const Dots& part : scalars.sums) total += part;
  const Step step(total);
  sum_points(s, scalars, [&](size_t at) { return s.advance(iteration, step, at); });
}
