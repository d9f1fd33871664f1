// What the comparisons of halo exchanges with MPI's and NCCL's share. Each PE has a cube of doubles
// in a periodic 3-D grid, and exchanges its six faces. C++17.
#pragma once

#include <gshmem/gshmem.hpp>
#include <stdexcept>

#include "twin.hpp"

namespace gshmem::bench {

inline std::vector<size_t> face_sizes() {
  constexpr size_t kib = 1024;
  return {kib, 4 * kib, 16 * kib, 64 * kib, 256 * kib, 1024 * kib, 4096 * kib};
}

// Axis 0 varies fastest, in the cube and among the PEs. Faces 2a and 2a + 1 are the lower and the
// upper one along axis a. A face above 1 MiB is that of several fields, which follow each other.
struct Cube {
  static constexpr unsigned width = 2;
  static constexpr unsigned faces = 6;
  enum class Layer : uint8_t { owned, ghost };

  Cube(size_t face_bytes, int me, int n_pes) {
    constexpr size_t per_field = size_t{1} << 20;
    fields = static_cast<unsigned>((face_bytes + per_field - 1) / per_field);
    n = static_cast<unsigned>(std::sqrt(face_bytes / (sizeof(double) * width * fields)));
    if (n % width != 0 || face_cells() * sizeof(double) != face_bytes ||
        face_bytes > 64 * per_field) {
      throw std::runtime_error("a face's size must be a power of 4 from 64 bytes to 64 MiB");
    }
    for (int factor = n_pes; factor > 1; --factor) {  // the largest prime factor first
      while (n_pes % factor == 0 && is_prime(factor)) {
        *std::min_element(std::rbegin(pes), std::rend(pes)) *= factor;
        n_pes /= factor;
      }
    }
    for (int axis = 0; axis < 3; me /= pes[axis++]) place[axis] = me % pes[axis];
  }

  [[nodiscard]] GSHMEM_HOST_DEVICE size_t side() const { return n + (2 * width); }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t field_cells() const { return side() * side() * side(); }
  [[nodiscard]] GSHMEM_HOST_DEVICE unsigned face_cells() const { return n * n * width * fields; }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool is_own_neighbour(unsigned face) const {
    return pes[face / 2] == 1;
  }

  [[nodiscard]] int neighbour(unsigned face) const {
    int pe = 0;
    for (unsigned axis = 3; axis-- > 0;) {
      const int step = axis != face / 2 ? 0 : face % 2 == 0 ? pes[axis] - 1 : 1;
      pe = (pe * pes[axis]) + ((place[axis] + step) % pes[axis]);
    }
    return pe;
  }

  [[nodiscard]] GSHMEM_HOST_DEVICE unsigned extent(unsigned face, unsigned axis) const {
    return axis == face / 2 ? width : n;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE unsigned start(unsigned face, Layer layer, unsigned axis) const {
    if (axis != face / 2) return width;
    if (layer == Layer::owned) return face % 2 == 0 ? width : n;
    return face % 2 == 0 ? 0 : n + width;
  }

  // Where the i-th cell of a face lies in the fields.
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t offset(unsigned face, Layer layer, unsigned i) const {
    size_t at = 0;
    size_t stride = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
      at += (start(face, layer, axis) + (i % extent(face, axis))) * stride;
      i /= extent(face, axis);
      stride *= side();
    }
    return at + (i * stride);
  }

  // A cell's number in the whole grid, so a ghost's is that of its owner.
  [[nodiscard]] GSHMEM_HOST_DEVICE double value(size_t at) const {
    size_t number = 0;
    size_t stride = 1;
    for (unsigned axis = 0; axis < 3; ++axis, at /= side()) {
      const size_t whole = size_t{n} * pes[axis];
      number += (whole + (size_t{n} * place[axis]) + (at % side()) - width) % whole * stride;
      stride *= whole;
    }
    return static_cast<double>(number + (((batch * fields) + at) * stride));
  }

  [[nodiscard]] std::vector<Field> fields_at(double* data) const {
    std::vector<Field> list;
    list.reserve(fields);
    for (unsigned i = 0; i < fields; ++i) {
      list.push_back(Field(data + (i * field_cells()), {side(), side(), side()}));
    }
    return list;
  }

  [[nodiscard]] gshmem_halo_t make_plan(gshmem_team_t team, const std::vector<Field>& list) const {
    const int widths[] = {width, width, width};
    const int grid[] = {pes[2], pes[1], pes[0]};
    const int periodic[] = {1, 1, 1};
    gshmem_halo_t plan = nullptr;
    check(gshmem_halo_create(team, list.data(), list.size(), widths, grid, periodic,
                             GSHMEM_HALO_NO_CORNERS, &plan));
    return plan;
  }

  unsigned n = 0;  // owned cells along an axis
  unsigned fields = 0;
  int pes[3] = {1, 1, 1};
  int place[3] = {};
  uint64_t batch = 0;  // changes the data, so that stale data cannot pass a check

 private:
  static bool is_prime(int number) {
    for (int divisor = 2; divisor * divisor <= number; ++divisor) {
      if (number % divisor == 0) return false;
    }
    return true;
  }
};

// A hand-written exchange packs face f into slot f of one buffer. The same slot of another receives
// that face of the opposite neighbour. A PE that is its own neighbour copies without a message.
struct Message {
  size_t first;  // in cells
  size_t cells;
  int to;
  int from;
};

// With `merged`, two faces for one PE share a message.
inline std::vector<Message> messages_of(const Cube& cube, bool merged) {
  std::vector<Message> messages;
  for (unsigned face = 0; face < Cube::faces; ++face) {
    if (cube.is_own_neighbour(face)) continue;
    const size_t cells = cube.face_cells();
    const Message message{face * cells, cells, cube.neighbour(face), cube.neighbour(face ^ 1U)};
    if (merged && face % 2 == 1 && message.to == message.from) {
      messages.back().cells += cells;
    } else {
      messages.push_back(message);
    }
  }
  return messages;
}

}  // namespace gshmem::bench
