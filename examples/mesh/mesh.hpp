// An unstructured mesh of triangles on the unit disc. A real program would read its part from a
// file.
#pragma once

#include <array>
#include <cmath>
#include <random>
#include <vector>

inline constexpr double full_turn = 6.283185307179586;

struct Point {
  double x;
  double y;
};

using Triangle = std::array<int, 3>;

// Rings of scattered vertices around the centre, with a strip of triangles between each two.
struct Mesh {
  explicit Mesh(int n_rings) : rings(n_rings), vertices(1) {
    std::minstd_rand random(rings);  // every PE makes the same mesh
    std::uniform_real_distribution<double> jitter(-0.2, 0.2);
    for (int ring = 1, inner = 0; ring <= rings; ++ring) {
      first_on_boundary = static_cast<int>(vertices.size());
      const int count = (6 * ring) + static_cast<int>(random() % 3);
      for (int i = 0; i < count; ++i) {
        const double radius = ring == rings ? 1 : (ring + jitter(random)) / rings;
        const double angle = full_turn * (i + jitter(random)) / count;
        vertices.push_back({radius * std::cos(angle), radius * std::sin(angle)});
      }
      join_rings(inner, first_on_boundary, count);
      inner = first_on_boundary;
    }
  }

  // The PEs have sectors of the disc.
  [[nodiscard]] int pe_of(const Triangle& triangle, int n_pes) const {
    Point sum{};
    for (const int v : triangle) sum = {sum.x + vertices[v].x, sum.y + vertices[v].y};
    return static_cast<int>(((std::atan2(sum.y, sum.x) / full_turn) + 0.5) * n_pes) % n_pes;
  }

  int rings;
  int first_on_boundary = 0;  // the vertices from here on
  std::vector<Point> vertices;
  std::vector<Triangle> triangles;

 private:
  // Walks around both, always along the one that is behind.
  void join_rings(int inner, int outer, int n_outer) {
    const int n_inner = outer - inner;
    for (int i = 0, o = 0; o < n_outer || (i < n_inner && n_inner > 1);) {
      const int a = inner + (i % n_inner);
      const int b = outer + (o % n_outer);
      const bool along_outer = n_inner == 1 || ((2 * o) + 1) * n_inner <= ((2 * i) + 1) * n_outer;
      triangles.push_back({a, b, along_outer ? outer + (++o % n_outer) : inner + (++i % n_inner)});
    }
  }
};
