// SPDX-License-Identifier: MIT
/// @file
/// The sets of threads that make a call together.
///
/// A group is any type with the five members of Thread. `all` and `first` also synchronize.
#pragma once

#include <gshmem/device/vendor.hpp>

namespace gshmem {

/// Only the calling thread.
struct Thread {
  [[nodiscard]] GSHMEM_DEVICE static unsigned rank() { return 0; }
  [[nodiscard]] GSHMEM_DEVICE static unsigned size() { return 1; }
  GSHMEM_DEVICE static void sync() {}
  /// Whether every thread passed true.
  [[nodiscard]] GSHMEM_DEVICE static bool all(bool vote) { return vote; }
  /// The value that rank 0 passed.
  [[nodiscard]] GSHMEM_DEVICE static uint64_t first(uint64_t value) { return value; }
};

#if GSHMEM_GPU_COMPILER

/// All threads of the block, which may have up to three dimensions.
struct Block {
  [[nodiscard]] GSHMEM_DEVICE static unsigned rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  [[nodiscard]] GSHMEM_DEVICE static unsigned size() {
    return blockDim.x * blockDim.y * blockDim.z;
  }
  GSHMEM_DEVICE static void sync() { __syncthreads(); }
  [[nodiscard]] GSHMEM_DEVICE static bool all(bool vote) { return __syncthreads_and(vote) != 0; }
  [[nodiscard]] GSHMEM_DEVICE static uint64_t first(uint64_t value) {
    __shared__ uint64_t shared;
    if (rank() == 0) shared = value;
    sync();
    value = shared;
    sync();
    return value;
  }
};

/// All lanes of the wave (warp). The last wave of a block may be partial.
struct Wave {
  [[nodiscard]] GSHMEM_DEVICE static unsigned rank() {
    return Block::rank() % detail::wave_width();
  }
  [[nodiscard]] GSHMEM_DEVICE static unsigned size() {
    return detail::smaller(detail::wave_width(), Block::size() - (Block::rank() - rank()));
  }
  GSHMEM_DEVICE static void sync() { detail::wave_sync(size()); }
  [[nodiscard]] GSHMEM_DEVICE static bool all(bool vote) {
    sync();
    return detail::wave_all(size(), vote);
  }
  [[nodiscard]] GSHMEM_DEVICE static uint64_t first(uint64_t value) {
    sync();
    return detail::wave_first(size(), value);
  }
};

#endif

namespace detail {

template <class Action, class State, class Group>
GSHMEM_DEVICE_OUTLINED auto out_of_line(Action action, State& state, Group group) {
  return action(state, group);
}

// After this, a release by any one thread covers the writes of the whole group.
template <class Group>
GSHMEM_DEVICE void gather_writes(Group group) {
  if (group.size() > 1) release_before_group_sync();
  group.sync();
}

// Runs `action` on one thread and gives all its result, which has at most 8 bytes.
template <class Group, class Action>
GSHMEM_DEVICE auto once(Group group, Action action) {
  using Result = decltype(action());
  using Bits = Unsigned<sizeof(Result)>;
  uint64_t result = 0;
  if (group.rank() == 0) result = bit_cast<Bits>(action());
  return bit_cast<Result>(static_cast<Bits>(group.first(result)));
}

}  // namespace detail
}  // namespace gshmem
