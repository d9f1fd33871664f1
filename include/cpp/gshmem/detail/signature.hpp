// SPDX-License-Identifier: MIT
// The word in which the members of a team compare a collective call on the GPU. It is ABI, like
// <gshmem/device/layout.hpp>.
#pragma once

#include <gshmem/detail/compiler.hpp>

namespace gshmem::detail {

enum class Collective : uint8_t {
  broadcast,
  collect,
  alltoall,
  reduce,
  reduce_scatter,
  inclusive_scan,
  exclusive_scan,
  alltoall_strided,
  collectv,
  alltoallv,
  barrier  // or sync
};

// Which algorithm the members can run. A barrier merges their answers: see device/barrier.hpp.
enum class Path : uint8_t {
  staged,    // all have begun the staged one
  direct,    // all have their buffers at the same places of symmetric memory
  restart,   // neither: all must take the staged one, and some have yet to begin it
  channels,  // that of a stream's many blocks, which no kernel can join
  failed
};

// From the lowest bit: the epoch of the barrier, a Path, and then the call itself. Its argument is
// the root, the type and the operation, or the size of a strided element.
struct PackedCall {
  static constexpr unsigned path_shift = 2;
  static constexpr unsigned kind_shift = 4;
  static constexpr unsigned argument_shift = 8;
  static constexpr unsigned bytes_shift = 26;
  static constexpr unsigned op_bits = 4;

  uint64_t bits;

  GSHMEM_HOST_DEVICE static constexpr PackedCall of(Collective kind, uint64_t argument = 0,
                                                    uint64_t bytes = 0) {
    return {uint64_t{static_cast<uint8_t>(kind)} << kind_shift |
            field(argument, 0, bytes_shift - argument_shift) << argument_shift |
            bytes << bytes_shift};
  }
  // As it is sent. The first two epochs differ from zeroed memory.
  [[nodiscard]] GSHMEM_HOST_DEVICE PackedCall stamped(uint32_t epoch, Path path) const {
    return {bits | field(epoch + 1, 0, path_shift) | static_cast<unsigned>(path) << path_shift};
  }

  [[nodiscard]] GSHMEM_HOST_DEVICE uint64_t stamp() const { return field(bits, 0, path_shift); }
  [[nodiscard]] GSHMEM_HOST_DEVICE Path path() const {
    return static_cast<Path>(field(bits, path_shift, kind_shift));
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE Collective kind() const {
    return static_cast<Collective>(field(bits, kind_shift, argument_shift));
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE uint64_t argument() const {
    return field(bits, argument_shift, bytes_shift);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE uint64_t bytes() const { return bits >> bytes_shift; }

  // The same epoch and call, by whatever path.
  [[nodiscard]] GSHMEM_HOST_DEVICE bool matches(PackedCall other) const {
    constexpr uint64_t path_bits = (1U << kind_shift) - (1U << path_shift);
    return ((bits ^ other.bits) & ~path_bits) == 0;
  }

 private:
  GSHMEM_HOST_DEVICE static constexpr uint64_t field(uint64_t word, unsigned from, unsigned to) {
    return (word & ((uint64_t{1} << to) - 1)) >> from;
  }
};

}  // namespace gshmem::detail
