// SPDX-License-Identifier: MIT
// Chooses how a group of threads runs a collective, and adds those whose sizes differ between PEs.
#pragma once

#include <gshmem/device/packets.hpp>

namespace gshmem::detail {

using NoReducer = Reducer<uint8_t, Op::bit_or>;

// Every PE comes to the same answer, as each buffer is symmetric on all or on none.
template <class IsPlain>
GSHMEM_DEVICE bool takes_direct_way(const Call& call, bool flat, IsPlain is_plain) {
  return can_run_direct(call, flat) && (!call.needs_symmetric_dest() || is_plain(call.dest)) &&
         (!call.needs_symmetric_source() || is_plain(call.source));
}

// Out of line, so that the common cases do not pay for its code. `kind` is a template argument, so
// that each collective compiles only its own algorithm.
template <Collective kind, class Group, class R>
GSHMEM_DEVICE_OUTLINED bool run_staged_outlined(Handle handle, Group group, R reducer, Call call) {
  call.kind = kind;
  StagingExecutor<Group> x(handle, group);
  run_staged(x, reducer, call);
  return x.ok();
}

GSHMEM_DEVICE bool check_symmetric_buffer(const Handle& handle, const void* buffer,
                                          const Call& call, ptrdiff_t stride, bool per_pe, int pe) {
  if (!checks_enabled || find_symmetric(handle, buffer).peers == nullptr) return true;
  const Shape all{call.shape.block, call.shape.count * (per_pe ? handle.n_pes : 1)};
  return check_access(handle, buffer, footprint(all, stride).bytes, pe);
}

GSHMEM_DEVICE bool check_call(const Handle& handle, const Call& call) {
  return check_access(handle, handle.memory, 0, call.root) &&
         check_symmetric_buffer(handle, call.dest, call, call.shape.dest_stride, call.gathers(),
                                handle.my_pe) &&
         check_symmetric_buffer(handle, call.source, call, call.shape.source_stride,
                                call.scatters(),
                                call.kind == Collective::broadcast ? call.root : handle.my_pe);
}

template <Collective kind, class Group, class R>
GSHMEM_DEVICE bool run_collective(const Handle& handle, Group group, R reducer, void* dest,
                                  const void* source, const Shape& shape, int root = 0,
                                  bool strided = false) {
  const Call call{kind, dest, source, shape, root, strided};
  if (shape.bytes() == 0) return true;
  if (!check_call(handle, call)) return false;
  if (fits_packets(handle, call)) return PacketExchange<Group>(handle, group).run(reducer, call);
  const bool direct = takes_direct_way(
      call, handle.flat != 0, [&](const void* buffer) { return is_plain(handle, buffer); });
  if (!direct) return run_staged_outlined<kind>(handle, group, reducer, call);
  GroupExecutor<Group> x(handle, group);
  run_direct(x, reducer, call);
  return x.ok();
}

template <class Group>
GSHMEM_DEVICE bool run_sync(const Handle& handle, Group group) {
  GroupExecutor<Group> x(handle, group);
  sync_team(x);
  return x.ok();
}

// A variable collect is these two steps with a sync after each. The first finds this PE's offset
// and the total.
template <class Group>
GSHMEM_DEVICE bool place_block(const Handle& handle, Group group, size_t bytes) {
  auto& cells = handle.memory->collect;
  const Reducer<uint64_t, Op::sum> sum;
  const Shape one = single_bytes(sizeof cells.bytes);
  if (group.rank() == 0) cells.bytes = bytes;
  return run_collective<Collective::exclusive_scan>(handle, group, sum, &cells.offset, &cells.bytes,
                                                    one) &&
         run_collective<Collective::reduce>(handle, group, sum, &cells.total, &cells.bytes, one);
}

template <class Group>
GSHMEM_DEVICE bool put_block(const Handle& handle, Group group, void* dest, size_t capacity,
                             const void* source, size_t bytes) {
  const auto& cells = handle.memory->collect;
  if (cells.total > capacity) {
    raise(handle, Fault::does_not_fit, dest, cells.total, handle.my_pe);
    return false;
  }
  GroupExecutor<Group> x(handle, group);
  put_to_all(x, advance(dest, cells.offset), source, bytes);
  return true;
}

// The places and sizes of a variable alltoall, in units of `unit` bytes.
struct VariableBlocks {
  void* dest;
  const size_t* dest_offsets;
  const size_t* dest_counts;
  const void* source;
  const size_t* source_offsets;
  const size_t* source_counts;
  size_t unit;
};

// The symmetric address `bytes` after another, which may be beyond this PE's own part of a window.
GSHMEM_DEVICE const char* further_on(const Handle& handle, const void* address, size_t bytes) {
  const Symmetric found = find_in_any_region(handle.memory->state, address);
  if (found.window == nullptr || found.window->beyond.bytes == 0) return advance(address, bytes);
  return reinterpret_cast<const char*>(found.window->beyond.base + found.offset + bytes);
}

// A variable alltoall is this between two syncs. Each PE reads where its blocks lie at their
// senders.
template <class Group>
GSHMEM_DEVICE bool get_blocks(const Handle& handle, Group group, const VariableBlocks& blocks) {
  const GroupExecutor<Group> x(handle, group);
  const auto entry_for_me = [&](const size_t* array, int pe) {
    const auto fetch = [&] { return load_from_peer(handle, array + handle.my_pe, pe); };
    return handle.remote != 0 ? once(group, fetch) : fetch();
  };
  for (int distance = 0; distance < handle.n_pes; ++distance) {
    const int pe = pe_after(x, distance);
    const size_t offset = entry_for_me(blocks.source_offsets, pe);
    const size_t count = entry_for_me(blocks.source_counts, pe);
    if (count != blocks.dest_counts[pe]) {
      raise(handle, Fault::sizes_differ, blocks.dest, count * blocks.unit, pe);
      return false;
    }
    x.get(advance(blocks.dest, blocks.dest_offsets[pe] * blocks.unit),
          further_on(handle, blocks.source, offset * blocks.unit), Shape{count * blocks.unit}, pe);
  }
  return true;
}

}  // namespace gshmem::detail
