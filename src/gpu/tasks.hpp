// The library's own kernels, each as a function object that a group of threads runs. C++17.
//
// A wide task runs on a grid, whose blocks cannot synchronize, and never waits for a PE. It uses
// the proxy only if it has no work(), and so gets one block. A task with blocks() gets that many,
// which start in order and learn their numbers. The others get one. No task needs more than one
// block to be resident.
//
// The host cannot know whether the other members' buffers allow a collective's direct path. So if a
// call has several tasks, the first finds out, and if they do not, runs the staged path in its own
// block. The later tasks are `if_direct`, and then do nothing.
#pragma once

#include <gshmem/device/scatter.hpp>
#include <gshmem/device/variable_collectives.hpp>
#include <variant>

#include "gpu/channel_collective.hpp"
#include "gpu/halo_tasks.hpp"

namespace gshmem::impl {

template <class Work, class = void>
inline constexpr bool has_blocks = false;
template <class Work>
inline constexpr bool has_blocks<Work, std::void_t<decltype(std::declval<Work>().blocks())>> = true;

GSHMEM_DEVICE bool is_direct(const detail::Handle& handle) {
  return handle.memory->state.is_direct != 0;
}

// Tells the later tasks of a collective, and returns whether the path is the direct one.
template <class Group>
GSHMEM_DEVICE bool record_path(const detail::Handle& handle, Group group, detail::Path path) {
  if (group.rank() == 0) handle.memory->state.is_direct = path == detail::Path::direct ? 1 : 0;
  return path == detail::Path::direct;
}

// Moves bytes to or from a member of the handle's team, or between two addresses of this process.
struct Transfer {
  enum Direction { put, get, local };
  static constexpr bool wide = true;

  Direction direction;
  int pe;
  void* dest;
  const void* source;
  detail::Shape shape;
  bool if_direct = false;

  [[nodiscard]] size_t work() const { return shape.bytes(); }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    if (if_direct && !is_direct(handle)) return true;
    void* to = dest;
    const void* from = source;
    if (direction != local) {
      const auto kind = direction == put ? detail::Command::put : detail::Command::get;
      bool is_mapped = false;
      detail::transfer(handle, group, kind, dest, source, shape, pe, [&](char* remote) {
        is_mapped = true;
        if (direction == put) to = remote;
        if (direction == get) from = remote;
      });
      if (!is_mapped) return true;
    }
    detail::copy_shape(group, detail::in_global_memory(to), detail::in_global_memory(from), shape);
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
  bool if_direct = false;

  [[nodiscard]] size_t work() const { return bytes * (from.count > 1 ? from.count : 1); }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    if (if_direct && !is_direct(handle)) return true;
    detail::GroupExecutor<Group>(handle, group).combine(reducer, dest, to, source, from, bytes);
    return true;
  }
};

// The first barrier of a collective whose buffers are symmetric on this member.
struct ProposeDirect {
  detail::AnyReducer reducer;
  detail::Call call;

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    detail::GroupExecutor<Group> x(handle, group, call.packed(reducer));
    const detail::Path path = x.propose(detail::places_of(handle, call));
    if (path == detail::Path::restart) run_staged(handle, group, *this);
    return record_path(handle, group, path);
  }

  template <class Group>
  GSHMEM_DEVICE_OUTLINED static void run_staged(detail::Handle handle, Group group,
                                                ProposeDirect self) {
    detail::StagingExecutor<Group> x(handle, group, self.call.packed(self.reducer));
    detail::run_staged(x, self.reducer, self.call);
  }
};

struct Barrier {
  int level;
  detail::PackedCall call;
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
  enum Kind { completes, transfers, combines, proposes, syncs, signals, waits };

  Step() : kind(completes), barrier{} {}
  Step(const Transfer& what) : kind(transfers), transfer(what) {}
  Step(const Combine& what) : kind(combines), combine(what) {}
  Step(const ProposeDirect& what) : kind(proposes), proposal(what) {}
  Step(const Barrier& what) : kind(syncs), barrier(what) {}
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
      case proposes: return proposal(handle, group);
      case syncs: {
        detail::GroupExecutor<Group> x(handle, group, barrier.call);
        x.staged_barrier(barrier.level);
        return x.ok();
      }
      case signals:
        detail::send_signal(handle, group, signalling.signal, signalling.value, signalling.op,
                            signalling.pe);
        return true;
      case waits:
        return detail::spin(
            &handle.memory->state, group, group.rank() == 0,
            [&] { return detail::holds(detail::observe(wait.signal), wait.cmp, wait.value); },
            [&] {
              return detail::awaited_word(wait.signal, wait.cmp, wait.value,
                                          detail::observe(wait.signal));
            });
      default:
        if (handle.networked != 0) detail::complete_remote(handle, group);
        detail::complete(group);
        return true;
    }
  }

  Kind kind;
  union {
    Transfer transfer;
    Combine combine;
    ProposeDirect proposal;
    Barrier barrier;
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
  bool if_direct = false;

  [[nodiscard]] size_t work() const {
    size_t bytes = 0;
    for (int i = 0; i < count; ++i) bytes += steps[i].work();
    return bytes;
  }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    if (if_direct && !is_direct(handle)) return true;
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
    return detail::PacketExchange<Group>(handle, group, call.packed(reducer)).run(reducer, call);
  }
};

// A whole collective that the host runs between the nodes.
struct ProxiedCollective {
  static constexpr bool wide = false;

  detail::AnyReducer reducer;
  detail::Call call;

  [[nodiscard]] size_t work() const { return call.shape.count; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    detail::StagingExecutor<Group> x(handle, group, call.packed(reducer));
    x.run_proxied(reducer, detail::Call{call});
    return x.ok();
  }
};

struct BeginCollectv {
  static constexpr bool wide = false;

  void* dest;
  size_t capacity;
  const void* source;
  size_t bytes;
  size_t* total;

  // It may have to stage the data.
  [[nodiscard]] size_t work() const { return bytes; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    detail::DirectExecutor x(handle, group, detail::PackedCall::of(detail::Collective::collectv));
    const detail::Path path = detail::begin_collectv(x, dest, capacity, source, bytes);
    if (total != nullptr && path != detail::Path::failed && group.rank() == 0) {
      *total = handle.memory->sizes.total;
    }
    return record_path(handle, group, path);
  }
};

struct PutBlock {
  static constexpr bool wide = true;

  void* dest;
  const void* source;
  size_t bytes;
  bool remote;  // some member is not mapped

  [[nodiscard]] size_t work() const { return remote ? 0 : bytes; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    if (is_direct(handle))
      detail::put_block(detail::GroupExecutor(handle, group), dest, source, bytes);
    return true;
  }
};

// Only the GPU knows the sizes of an alltoallv, so its tasks are launched as for this many bytes.
inline constexpr size_t unknown_work = size_t{2} << 20;

struct BeginAlltoallv {
  static constexpr bool wide = false;

  detail::VariableBlocks blocks;

  [[nodiscard]] static size_t work() { return unknown_work; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    detail::DirectExecutor x(handle, group, detail::PackedCall::of(detail::Collective::alltoallv));
    return record_path(handle, group, detail::begin_alltoallv(x, blocks));
  }
};

struct GetBlocks {
  static constexpr bool wide = true;

  detail::VariableBlocks blocks;
  bool remote;

  [[nodiscard]] size_t work() const { return remote ? 0 : unknown_work; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    return is_direct(handle) && detail::get_blocks(detail::GroupExecutor(handle, group), blocks);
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
    detail::apply_update(word, update, old);
    detail::full_fence();
    return true;
  }
};

// An indexed transfer or an accumulate.
struct Irregular {
  // With `local`, the remote address is one of this process, and there is no handle.
  enum Route { local, load_store, any };
  static constexpr bool wide = true;

  detail::Scatter what;
  Route route;
  size_t index_limit = SIZE_MAX;

  // Each word costs a trip to memory, so it counts for more than its bytes.
  [[nodiscard]] size_t work() const { return route == any ? 0 : 8 * what.block * what.count; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    const auto admits = [&](size_t index) {
      if (index < index_limit) return true;
      detail::raise(handle, detail::Fault::bad_index, what.remote, index, what.command.pe);
      return false;
    };
    char* const remote = route == local ? what.remote : detail::map_or_send(handle, group, what);
    if (remote != nullptr) detail::scatter_mapped(group, what, remote, admits);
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

using Task =
    std::variant<Transfer, Combine, Sequence, SmallCollective, ChannelCollective, ProxiedCollective,
                 BeginCollectv, PutBlock, BeginAlltoallv, GetBlocks, UpdateWord, Irregular,
                 RunWorkItems, HaloRound<false>, HaloRound<true>, CopyCells>;

}  // namespace gshmem::impl
