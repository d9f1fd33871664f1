// SPDX-License-Identifier: MIT
// Runs the collective algorithms on a group of threads.
#pragma once

#include <gshmem/detail/algorithms.hpp>
#include <gshmem/device/barrier.hpp>
#include <gshmem/device/combine.hpp>

/// The packs of each of two arrays that a thread of a reduction keeps in flight.
#ifndef GSHMEM_REDUCE_DEPTH
#define GSHMEM_REDUCE_DEPTH 4
#endif

namespace gshmem::detail {

template <class Group>
class GroupExecutor {
 public:
  // `call` is needed only for barriers.
  GSHMEM_DEVICE GroupExecutor(const Handle& handle, Group group, PackedCall call = {})
      : handle_(handle), group_(group), call_(call) {}

  // False once a wait has given up. The remaining steps then wait no more.
  [[nodiscard]] GSHMEM_DEVICE bool ok() const { return ok_; }

  [[nodiscard]] GSHMEM_DEVICE int my_pe() const { return handle_.my_pe; }
  [[nodiscard]] GSHMEM_DEVICE int n_pes() const { return handle_.n_pes; }
  [[nodiscard]] GSHMEM_DEVICE int radix() const { return state().radix; }
  [[nodiscard]] GSHMEM_DEVICE bool flat() const { return handle_.flat != 0; }
  [[nodiscard]] GSHMEM_DEVICE int levels() const { return state().n_levels; }
  [[nodiscard]] GSHMEM_DEVICE bool reaches_top() const { return state().reaches_top != 0; }
  [[nodiscard]] GSHMEM_DEVICE int group_size(int level) const {
    return flat() ? n_pes() : state().levels[level].size;
  }
  [[nodiscard]] GSHMEM_DEVICE int group_index(int level) const {
    return flat() ? my_pe() : state().levels[level].index;
  }
  [[nodiscard]] GSHMEM_DEVICE int member(int level, int index) const {
    return state().levels[level].pes[index];
  }
  [[nodiscard]] GSHMEM_DEVICE char* stage(int which) const { return handle_.memory->stages[which]; }
  [[nodiscard]] GSHMEM_DEVICE static size_t stage_bytes() { return stage_size; }
  [[nodiscard]] GSHMEM_DEVICE static bool maps(const void* /*address*/,
                                               const Members& /*members*/) {
    return true;
  }

  template <class Body>
  GSHMEM_DEVICE static void for_each_round(size_t rounds, Body body) {
    GSHMEM_NO_UNROLL
    for (size_t round = 0; round < rounds; ++round) body(round);
  }

  // The first barrier of a call that has not begun the staged path. `places` start with 0 if this
  // member cannot take the direct one.
  GSHMEM_DEVICE Path propose(const Places& places) {
    const Path path = places.at[0] != 0 ? Path::direct : Path::restart;
    return exchange(whole_team, {call_, path, places_in(call_.kind()), places});
  }

  GSHMEM_DEVICE void barrier(int level) { exchange(level, {call_, Path::staged, 0, {}}); }

  // Any barrier of the staged path. At the first, others may have proposed the direct one. They
  // then stage their data, and this waits for them again.
  GSHMEM_DEVICE void staged_barrier(int level) {
    const Offer offer{call_, Path::staged, places_in(call_.kind()), {}};
    GSHMEM_NO_UNROLL
    while (exchange(level, offer) == Path::restart) continue;
  }

  GSHMEM_DEVICE void put(void* dest, const void* source, const Shape& shape, int pe) const {
    start_put(handle_, group_, dest, source, shape, pe);
  }

  GSHMEM_DEVICE void get(void* dest, const void* source, const Shape& shape, int pe) const {
    start_get(handle_, group_, dest, source, shape, pe);
  }

  GSHMEM_DEVICE void copy(void* dest, const void* source, const Shape& shape) const {
    group_.sync();
    copy_shape(group_, dest, source, shape);
    group_.sync();
  }

  template <class R>
  GSHMEM_DEVICE void combine(R reducer, void* dest, const Members& to, const void* source,
                             const Members& from, size_t bytes) const {
    if (bytes == 0) return;
    const Symmetric sources = find_symmetric(handle_, source);
    const Symmetric dests = to.count != 0 ? find_symmetric(handle_, dest) : Symmetric{};
    const auto input = [&](int i) -> const char* {
      return sources.on(pe_of(*this, from, i)) + i * size_t{from.pitch};
    };
    const auto output = [&](int i) {
      return to.count != 0 ? dests.on(pe_of(*this, to, i)) : advance(dest, 0);
    };
    const int outputs = to.count != 0 ? to.count : 1;
    const bool wide = from.count != 0 && (address_of(dest) | address_of(source)) % 16 == 0;
    const size_t body = wide ? bytes / 16 * 16 : 0;
    group_.sync();
    fold_arrays<GSHMEM_REDUCE_DEPTH>(group_, reducer, output, outputs, input, from.count, 0, body);
    fold_arrays<1>(group_, reducer, output, outputs, input, from.count, body, bytes);
    group_.sync();
  }

 protected:
  [[nodiscard]] GSHMEM_DEVICE const TeamState& state() const { return handle_.memory->state; }

  // In a tree the merged path travels up and comes back down, so all members get the same.
  GSHMEM_DEVICE Path exchange(int level, Offer offer) {
    const int steps = barrier_steps(*this, level);
    GSHMEM_NO_UNROLL
    for (int step = 0; step < steps && ok_; ++step) {
      offer.path = group_barrier(handle_, group_, barrier_level(*this, level, step), offer);
      ok_ = offer.path != Path::failed;
    }
    return ok_ ? offer.path : Path::failed;
  }

  Handle handle_;
  Group group_;
  PackedCall call_;
  bool ok_ = true;
};

// For the staged algorithms, which have many steps and suit any team. Each kind of step is compiled
// once, out of line.
template <class Group>
class StagingExecutor : public GroupExecutor<Group> {
  using Base = GroupExecutor<Group>;

 public:
  GSHMEM_DEVICE StagingExecutor(const Handle& handle, Group group, PackedCall call)
      : Base(handle, group, call) {}

  [[nodiscard]] GSHMEM_DEVICE bool maps(const void* /*address*/, const Members& members) const {
    const uintptr_t* bases = this->state().regions[scratch_region].peers;
    GSHMEM_NO_UNROLL
    for (int i = 0; this->handle_.remote != 0 && i < members.count; ++i) {
      if (bases[pe_of(*this, members, i)] == 0) return false;
    }
    return true;
  }

  GSHMEM_DEVICE_OUTLINED void barrier(int level) { Base::staged_barrier(level); }
  GSHMEM_DEVICE_OUTLINED void put(void* dest, const void* source, Shape shape, int pe) const {
    Base::put(dest, source, shape, pe);
  }
  GSHMEM_DEVICE_OUTLINED void get(void* dest, const void* source, Shape shape, int pe) const {
    Base::get(dest, source, shape, pe);
  }
  GSHMEM_DEVICE_OUTLINED void copy(void* dest, const void* source, Shape shape) const {
    Base::copy(dest, source, shape);
  }
  template <class R>
  GSHMEM_DEVICE_OUTLINED void combine(R reducer, void* dest, Members to, const void* source,
                                      Members from, size_t bytes) const {
    Base::combine(reducer, dest, to, source, from, bytes);
  }
};

}  // namespace gshmem::detail
