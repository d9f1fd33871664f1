// The library's own kernels, each as a function object that a group of threads runs. C++17.
//
// A wide task runs on a grid, whose blocks cannot synchronize, and never waits for a PE. It uses
// the proxy only if it has no work(), and so gets one block, like the other tasks. So no task needs
// more than one block to be resident.
#pragma once

#include <gshmem/device/collectives.hpp>
#include <variant>

namespace gshmem::impl {

// Moves bytes to or from a member of the handle's team, or between two addresses of this process.
struct Transfer {
  enum Direction { put, get, local };
  static constexpr bool wide = true;

  Direction direction;
  int pe;
  void* dest;
  const void* source;
  detail::Shape shape;

  [[nodiscard]] size_t work() const { return shape.bytes(); }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    void* to = dest;
    const void* from = source;
    if (direction != local) {
      const auto kind = direction == put ? detail::Command::put : detail::Command::get;
      char* remote = nullptr;
      detail::transfer(handle, group, kind, dest, source, shape, pe,
                       [&](char* end) { remote = end; });
      if (remote == nullptr) return true;
      if (direction == put) to = remote;
      if (direction == get) from = remote;
    }
    detail::copy_shape(group, to, from, shape);
    return true;
  }
};

// The combine step of <gshmem/detail/algorithms.hpp>.
struct Combine {
  static constexpr bool wide = true;

  detail::AnyReducer reducer;
  void* dest;
  detail::Members to;
  const void* source;
  detail::Members from;
  size_t bytes;

  [[nodiscard]] size_t work() const { return bytes * (from.count > 1 ? from.count : 1); }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    detail::GroupExecutor<Group>(handle, group).combine(reducer, dest, to, source, from, bytes);
    return true;
  }
};

struct GroupBarrier {
  int level;
};
struct Signalling {
  uint64_t* signal;
  uint64_t value;
  Signal op;
  int pe;
};
struct SignalWait {
  const uint64_t* signal;
  uint64_t value;
  Cmp cmp;
};

// A small piece of work, or a wait. Kernels cannot use std::variant.
struct Step {
  enum Kind { completes, transfers, combines, syncs, signals, waits };

  Step() : kind(completes), barrier{} {}
  Step(const Transfer& what) : kind(transfers), transfer(what) {}
  Step(const Combine& what) : kind(combines), combine(what) {}
  Step(const GroupBarrier& what) : kind(syncs), barrier(what) {}
  Step(const Signalling& what) : kind(signals), signalling(what) {}
  Step(const SignalWait& what) : kind(waits), wait(what) {}

  [[nodiscard]] size_t work() const {
    return kind == transfers ? transfer.work() : kind == combines ? combine.work() : 0;
  }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    group.sync();
    switch (kind) {
      case transfers: return transfer(handle, group);
      case combines: return combine(handle, group);
      case syncs: {
        detail::GroupExecutor<Group> x(handle, group);
        x.group_barrier(barrier.level);
        return x.ok();
      }
      case signals:
        detail::send_signal(handle, group, signalling.signal, signalling.value, signalling.op,
                            signalling.pe);
        return true;
      case waits:
        return detail::spin(
            handle.memory->state, group, group.rank() == 0,
            [&] { return detail::holds(detail::observe(wait.signal), wait.cmp, wait.value); },
            [&] {
              return detail::awaited_word(wait.signal, wait.cmp, wait.value,
                                          detail::observe(wait.signal));
            });
      default: detail::complete(handle, group); return true;
    }
  }

  Kind kind;
  union {
    Transfer transfer;
    Combine combine;
    GroupBarrier barrier;
    Signalling signalling;
    SignalWait wait;
  };
};

// Steps that share one launch.
struct Sequence {
  static constexpr bool wide = false;
  static constexpr int capacity = 6;

  int count = 0;
  Step steps[capacity];

  [[nodiscard]] size_t work() const {
    size_t bytes = 0;
    for (int i = 0; i < count; ++i) bytes += steps[i].work();
    return bytes;
  }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    GSHMEM_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      if (!steps[i](handle, group)) return false;
    }
    return true;
  }
};

// A whole collective that fits into packets.
struct SmallCollective {
  static constexpr bool wide = false;

  detail::AnyReducer reducer;
  detail::Call call;

  [[nodiscard]] size_t work() const { return call.shape.count; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    return detail::PacketExchange<Group>(handle, group).run(reducer, call);
  }
};

// The two halves of a variable collect.
struct PlaceBlock {
  static constexpr bool wide = false;

  size_t bytes;
  size_t* total;

  [[nodiscard]] static size_t work() { return 0; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    if (!detail::place_block(handle, group, bytes) || !detail::run_sync(handle, group))
      return false;
    if (total != nullptr && group.rank() == 0) *total = handle.memory->collect.total;
    return true;
  }
};

struct PutBlock {
  static constexpr bool wide = true;

  void* dest;
  size_t capacity;
  const void* source;
  size_t bytes;
  bool remote;  // some member is not mapped

  [[nodiscard]] size_t work() const { return remote ? 0 : bytes; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    return detail::put_block(handle, group, dest, capacity, source, bytes);
  }
};

// The middle of a variable alltoall.
struct GetBlocks {
  static constexpr bool wide = true;

  detail::VariableBlocks blocks;
  bool remote;

  // Only the GPU knows the sizes.
  [[nodiscard]] size_t work() const { return remote ? 0 : size_t{2} << 20; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    return detail::get_blocks(handle, group, blocks);
  }
};

using detail::WordUpdate;

// An atomic of the host on GPU memory.
struct UpdateWord {
  static constexpr bool wide = false;

  void* word;
  WordUpdate update;
  uint64_t* old;

  [[nodiscard]] static size_t work() { return 0; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& /*none*/, Group group) const {
    if (group.rank() != 0) return true;
    detail::full_fence();
    *old = detail::apply_update(word, update);
    detail::full_fence();
    return true;
  }
};

// Unless one is large it runs on one wave, like UpdateWord, and so fits where a waiting grid has
// left the least room.
struct RunWorkItems {
  static constexpr bool wide = false;

  detail::MailboxKey* key;
  bool has_large;

  [[nodiscard]] size_t work() const { return has_large ? size_t{1} << 20 : 0; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& /*none*/, Group group) const {
    detail::run_work_items<true>(key, group);
    return true;
  }
};

using Task = std::variant<Transfer, Combine, Sequence, SmallCollective, PlaceBlock, PutBlock,
                          GetBlocks, UpdateWord, RunWorkItems>;

}  // namespace gshmem::impl
