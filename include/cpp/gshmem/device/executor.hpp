// SPDX-License-Identifier: MIT
// Runs the collective algorithms on a group of threads.
#pragma once

#include <gshmem/detail/algorithms.hpp>
#include <gshmem/device/combine.hpp>
#include <gshmem/device/fabric.hpp>

/// The packs of each of two arrays that a thread of a reduction keeps in flight.
#ifndef GSHMEM_REDUCE_DEPTH
#define GSHMEM_REDUCE_DEPTH 4
#endif

namespace gshmem::detail {

GSHMEM_DEVICE void announce(Link link, int level, unsigned index) {
  store<Order::relaxed>(&in_global_memory(link.memory)->flags[level][index].epoch, link.epoch + 1);
}

// A flag lags behind once a meeting has been given up, and epochs wrap around.
GSHMEM_DEVICE bool has_passed(const Flag* flag, uint64_t epoch) {
  return static_cast<int64_t>(load<Order::acquire>(&flag->epoch) - epoch) > 0;
}

// A meeting in a team with members that only the network reaches. The group waits together.
template <class Group>
GSHMEM_DEVICE_OUTLINED bool remote_barrier(TeamMemory* team_memory, Group group, int number) {
  TeamMemory& memory = *in_global_memory(team_memory);
  Level& level = memory.state.levels[number];
  group.sync();
  quiet_remote(&memory.state, group);
  gather_writes(group);
  GSHMEM_NO_UNROLL
  for (int i = static_cast<int>(group.rank()); i < level.size;
       i += static_cast<int>(group.size())) {
    if (i == level.index) continue;
    release_fence();
    if (level.links[i].memory != nullptr) {
      announce(level.links[i], number, level.index);
    } else {
      constexpr auto set = static_cast<uint8_t>(Atomic::set);
      ask_host(&memory.state, {address_of(&memory.flags[number][level.index].epoch),
                               level.links[i].epoch + 1,
                               0,
                               {Command::update, 0, sizeof(uint64_t), set, level.pes[i]}});
    }
  }
  auto awaited = static_cast<int>(group.rank());
  const auto all_have_come = [&] {
    GSHMEM_NO_UNROLL
    for (; awaited < level.size; awaited += static_cast<int>(group.size())) {
      if (awaited == level.index) continue;
      if (!has_passed(&memory.flags[number][awaited], level.links[awaited].epoch)) return false;
      ++level.links[awaited].epoch;
    }
    return true;
  };
  return spin(memory.state, group, awaited < level.size, all_have_come,
              [&] { return awaited_member(number, awaited); });
}

template <class Group>
class GroupExecutor {
 public:
  GSHMEM_DEVICE GroupExecutor(const Handle& handle, Group group) : handle_(handle), group_(group) {}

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
  [[nodiscard]] GSHMEM_DEVICE static bool just_synced() { return false; }
  [[nodiscard]] GSHMEM_DEVICE static bool maps(const void* /*address*/,
                                               const Members& /*members*/) {
    return true;
  }

  // A thread per member tells it of one more meeting, then waits to be told the same.
  GSHMEM_DEVICE void group_barrier(int level) {
    if (!ok_) return;
    if (__builtin_expect(handle_.remote != 0, 0)) {
      ok_ = remote_barrier(handle_.memory, group_, level);
      return;
    }
    TeamMemory& memory = *in_global_memory(handle_.memory);
    Link* links = memory.state.levels[level].links;
    const auto size = static_cast<unsigned>(group_size(level));
    const auto index = static_cast<unsigned>(group_index(level));
    const unsigned rank = group_.rank();
    // Loaded early, so that it arrives while the fence drains.
    const Link first = rank < size ? links[rank] : Link{};
    gather_writes(group_);
    bool met = true;
    if (rank < size) {
      release_fence();
      GSHMEM_NO_UNROLL
      for (unsigned i = rank; i < size; i += group_.size()) {
        if (i == index) continue;
        const Link link = i == rank ? first : links[i];
        announce(link, level, index);
      }
      GSHMEM_NO_UNROLL
      for (unsigned i = rank; i < size; i += group_.size()) {
        if (i == index) continue;
        const uint64_t previous = i == rank ? first.epoch : links[i].epoch;
        links[i].epoch = previous + 1;
        const Flag* flag = &memory.flags[level][i];
        met = met && spin(
                         handle_, [&] { return has_passed(flag, previous); },
                         [&] { return awaited_member(level, i); });
      }
    }
    ok_ = group_.all(met);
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

  Handle handle_;
  Group group_;
  bool ok_ = true;
};

// For the staged algorithms, which have many steps and suit any team. Each kind of step is compiled
// once, out of line.
template <class Group>
class StagingExecutor : public GroupExecutor<Group> {
  using Base = GroupExecutor<Group>;

 public:
  GSHMEM_DEVICE StagingExecutor(const Handle& handle, Group group) : Base(handle, group) {}

  [[nodiscard]] GSHMEM_DEVICE bool maps(const void* /*address*/, const Members& members) const {
    const uintptr_t* bases = this->state().regions[scratch_region].peers;
    GSHMEM_NO_UNROLL
    for (int i = 0; this->handle_.remote != 0 && i < members.count; ++i) {
      if (bases[pe_of(*this, members, i)] == 0) return false;
    }
    return true;
  }

  GSHMEM_DEVICE_OUTLINED void group_barrier(int level) { Base::group_barrier(level); }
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
