// A PE's strip of rows, and the arithmetic of conjugate gradients on it. Nothing here communicates.
#pragma once

#include <cstdint>

#include "poisson.hpp"

// Every kernel has this shape. It is small enough for several PEs to share a GPU.
constexpr unsigned blocks = 16;
constexpr unsigned threads = 256;

// A dot product is kept as one part for each block, and the PEs sum the parts. So no atomic is
// needed, and every run gives the same bits.
struct Scalars {
  double rr[blocks];
  double last_rr[blocks];
  double pq[blocks];
  uint64_t halos_arrived;
  uint64_t blocks_arrived;
};

// The pointers are symmetric GPU memory. Rows 0 and `rows + 1` of p are its halos.
struct Strip {
  size_t width;
  size_t first_row;  // the problem's number of row 1
  size_t rows;
  size_t rows_of_pe_above;
  double* x;  // the solution
  double* r;  // the residual
  double* p;  // the search direction
  double* q;  // the stencil applied to p
  Scalars* scalars;
};

__device__ inline double total(const double* parts) {
  double sum = 0;
  for (unsigned block = 0; block < blocks; ++block) sum += parts[block];
  return sum;
}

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
__device__ void sum_points(const Strip& s, double* parts, Term term) {
  __shared__ double sums[threads];  // NOLINT(bugprone-dynamic-static-initializers)
  double sum = 0;
  for_each_point(s, [&](size_t at) { sum += term(at); });
  sums[threadIdx.x] = sum;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) parts[blockIdx.x] = sums[0];
}

__device__ inline void start(const Strip& s) {
  sum_points(s, s.scalars->rr, [&](size_t at) {
    s.x[at] = s.p[at] = 0;
    s.r[at] = right_hand_side(s.first_row - 1 + (at / s.width), at % s.width);
    return s.r[at] * s.r[at];
  });
  if (threadIdx.x != 0) return;
  s.scalars->last_rr[blockIdx.x] = 1;  // any value but zero: it scales p, which is zero
  if (blockIdx.x == 0) s.scalars->halos_arrived = s.scalars->blocks_arrived = 0;
}

// An iteration is these three steps. The first needs rr summed over the PEs.
__device__ inline void update_direction(const Strip& s) {
  const double beta = total(s.scalars->rr) / total(s.scalars->last_rr);
  for_each_point(s, [&](size_t at) { s.p[at] = s.r[at] + (beta * s.p[at]); });
}

// Needs the halos of p.
__device__ inline void multiply(const Strip& s) {
  sum_points(s, s.scalars->pq, [&](size_t at) {
    s.q[at] = stencil(s.p, at, s.width);
    return s.p[at] * s.q[at];
  });
  if (threadIdx.x == 0) s.scalars->last_rr[blockIdx.x] = s.scalars->rr[blockIdx.x];
}

// Needs pq summed over the PEs.
__device__ inline void advance(const Strip& s) {
  const double alpha = total(s.scalars->last_rr) / total(s.scalars->pq);
  sum_points(s, s.scalars->rr, [&](size_t at) {
    s.x[at] += alpha * s.p[at];
    s.r[at] -= alpha * s.q[at];
    return s.r[at] * s.r[at];
  });
}
