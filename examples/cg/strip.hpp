// A PE's strip of rows, and the arithmetic of pipelined conjugate gradients at one point of it.
// Nothing here communicates.
//
// The plain method waits for two sums in a row. This one, Chen and Carson's predict-and-recompute,
// needs one sum for an iteration, and applies the stencil A while that is under way. Unlike simpler
// pipelined forms, it stays accurate on large grids.
#pragma once

#include <cstdint>

#include "poisson.hpp"

// The dot products of an iteration, or some points' part of them.
struct Dots {
  static constexpr size_t count = 4;

  double rr;
  double rs;
  double ss;
  double ps;

  ANYWHERE void operator+=(const Dots& other) {
    rr += other.rr;
    rs += other.rs;
    ss += other.ss;
    ps += other.ps;
  }
};

// The first iteration has no direction yet. Its step is zero, after which the residual is the
// direction.
struct Step {
  ANYWHERE explicit Step(const Dots& sums) {
    if (sums.ps == 0) return;
    alpha = sums.rr / sums.ps;
    beta = (sums.rr - (2 * alpha * sums.rs) + (alpha * alpha * sums.ss)) / sums.rr;
  }

  double alpha = 0;
  double beta = 0;  // from a prediction of the next rr
};

// A row that goes to a neighbour's halo.
struct Halo {
  int pe;  // outside the job at the problem's edge
  double* dest;
  const double* source;
  size_t count;
};

// The vectors are x, the residual r, the search direction p, s = Ap, w = Ar and u = As. The stencil
// needs the halos of r and s, so the two alternate in one array, whose rows 0 and `rows + 1` are
// those. A neighbour may be one iteration ahead, so even and odd iterations each have such an
// array.
struct Strip {
  // Symmetric blocks have the same size on every PE: enough for the tallest strip.
  static size_t values_needed(size_t n, int n_pes) { return 8 * ((n / n_pes) + 3) * (n + 2); }

  // `memory` has values_needed() zeros.
  Strip(size_t n, int my_pe, int pes, double* memory) : me(my_pe), n_pes(pes), width(n + 2) {
    const auto rows_before = [&](int pe) { return n * std::max(pe, 0) / n_pes; };
    first_row = rows_before(me) + 1;
    rows = rows_before(me + 1) - rows_before(me);
    rows_of_pe_above = rows_before(me) - rows_before(me - 1);
    const size_t points = values_needed(n, n_pes) / 8;
    x = memory;
    p = x + points;
    w = p + points;
    u = w + points;
    even_rs = u + points;
    odd_rs = even_rs + (2 * points);
  }

  [[nodiscard]] ANYWHERE double* rs(int iteration) const {
    return iteration % 2 == 0 ? even_rs : odd_rs;
  }
  [[nodiscard]] ANYWHERE bool has_pe(int pe) const { return pe >= 0 && pe < n_pes; }
  [[nodiscard]] ANYWHERE uint64_t neighbours() const { return has_pe(me - 1) + has_pe(me + 1); }
  [[nodiscard]] ANYWHERE Halo halo(int iteration, bool upward) const {
    const size_t count = 2 * width;
    double* const top = rs(iteration);
    if (upward) return {me - 1, top + ((rows_of_pe_above + 1) * count), top + count, count};
    return {me + 1, top, top + (rows * count), count};
  }

  // This and advance() return the point's part of the next iteration's sums.
  [[nodiscard]] ANYWHERE Dots start(size_t at) const {
    x[at] = p[at] = 0;
    return store(0, at, right_hand_side(first_row - 1 + (at / width), at % width), 0);
  }

  // Needs the halos, but not the sums.
  ANYWHERE void multiply(int iteration, size_t at) const {
    w[at] = stencil(rs(iteration), 2 * at, 2 * width, 2);
    u[at] = stencil(rs(iteration) + 1, 2 * at, 2 * width, 2);
  }

  [[nodiscard]] ANYWHERE Dots advance(int iteration, const Step& step, size_t at) const {
    const double last_s = rs(iteration)[(2 * at) + 1];
    const double r = rs(iteration)[2 * at] - (step.alpha * last_s);
    x[at] += step.alpha * p[at];
    p[at] = r + (step.beta * p[at]);
    return store(iteration + 1, at, r, w[at] - (step.alpha * u[at]) + (step.beta * last_s));
  }

  int me;
  int n_pes;
  size_t width;
  size_t first_row;  // the problem's number of row 1
  size_t rows;
  size_t rows_of_pe_above;
  double* x;
  double* p;
  double* w;
  double* u;
  double* even_rs;
  double* odd_rs;

 private:
  [[nodiscard]] ANYWHERE Dots store(int iteration, size_t at, double r, double s) const {
    rs(iteration)[2 * at] = r;
    rs(iteration)[(2 * at) + 1] = s;
    return {r * r, r * s, s * s, p[at] * s};
  }
};
