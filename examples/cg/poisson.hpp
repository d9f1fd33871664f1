// The problem, and its serial solve: Poisson's equation on n x n points with a zero boundary, by
// the five-point stencil. A vector is stored in rows of n + 2 values, boundary included.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#if defined(__HIP__) || defined(__CUDACC__)
#include <gshmem/hip_runtime.hpp>
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

ANYWHERE inline double right_hand_side(size_t row, size_t column) {
  return static_cast<double>(((7 * row) + (3 * column)) % 41);
}

// The points of a row are `step` values apart.
ANYWHERE inline double stencil(const double* v, size_t at, size_t width, size_t step = 1) {
  return (4 * v[at]) - v[at - step] - v[at + step] - v[at - width] - v[at + width];
}

class SerialSolve {
 public:
  // Iterates until the residual has shrunk by a factor of 10^10.
  explicit SerialSolve(size_t n) : width_(n + 2), x_(width_ * width_) {
    const auto for_each_point = [&](auto visit) {
      for (size_t row = 1; row <= n; ++row) {
        for (size_t column = 1; column <= n; ++column) visit((row * width_) + column);
      }
    };
    Vector r = x_;
    Vector q = x_;
    for_each_point([&](size_t at) { r[at] = right_hand_side(at / width_, at % width_); });
    Vector p = r;
    double rr = dot(r, r);
    for (const double goal = 1e-20 * rr; rr > goal; ++iterations_) {
      for_each_point([&](size_t at) { q[at] = stencil(p.data(), at, width_); });
      const double alpha = rr / dot(p, q);
      for_each_point([&](size_t at) {
        x_[at] += alpha * p[at];
        r[at] -= alpha * q[at];
      });
      const double last_rr = std::exchange(rr, dot(r, r));
      for_each_point([&](size_t at) { p[at] = r[at] + (rr / last_rr * p[at]); });
    }
  }

  [[nodiscard]] int iterations() const { return iterations_; }

  // How far whole rows from `first_row` on are from this solution, relative to its largest value.
  [[nodiscard]] double error_of(const std::vector<double>& rows, size_t first_row) const {
    double largest = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!std::isfinite(rows[i])) return HUGE_VAL;
      largest = std::max(largest, std::abs(rows[i] - x_[(first_row * width_) + i]));
    }
    return largest / *std::max_element(x_.begin(), x_.end());
  }

 private:
  using Vector = std::vector<double>;

  static double dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  size_t width_;
  Vector x_;
  int iterations_ = 0;
};
