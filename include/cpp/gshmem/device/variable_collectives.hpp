// SPDX-License-Identifier: MIT
// The collectives whose sizes differ between members. Each begins with a function that returns
// Path::direct if the transfers and a sync remain to be done, which a stream can give to a grid.
// Otherwise that function has run the whole call through the stages, or failed.
#pragma once

#include <gshmem/device/collectives.hpp>

namespace gshmem::detail {

// Combines one word of each member, as a part of the call `packed`.
template <Collective kind, Op op, class Group>
GSHMEM_DEVICE bool combine_words(const Handle& handle, Group group, uint64_t* result,
                                 const uint64_t* term, PackedCall packed) {
  const Reducer<uint64_t, op> reducer;
  const Call call{kind, result, term, single_bytes(sizeof *term)};
  return handle.flat != 0 ? PacketExchange<Group>(handle, group, packed).run(reducer, call)
                          : run_staged_outlined<kind>(handle, group, reducer, call, packed);
}

template <class Group>
GSHMEM_DEVICE_OUTLINED bool collectv_staged(Handle handle, Group group, void* dest,
                                            const void* source) {
  const auto& sizes = handle.memory->sizes;
  StagingExecutor<Group> x(handle, group, PackedCall::of(Collective::collectv));
  collect_staged(x, dest, source, Range{sizes.offset, sizes.own}, sizes.total);
  return x.ok();
}

template <class Group>
GSHMEM_DEVICE Path begin_collectv(const Handle& handle, Group group, void* dest, size_t capacity,
                                  const void* source, size_t bytes) {
  const PackedCall packed = PackedCall::of(Collective::collectv);
  auto& sizes = handle.memory->sizes;
  group.sync();
  if (group.rank() == 0) sizes.own = bytes;
  if (!combine_words<Collective::exclusive_scan, Op::sum>(handle, group, &sizes.offset, &sizes.own,
                                                          packed) ||
      !combine_words<Collective::reduce, Op::sum>(handle, group, &sizes.total, &sizes.own,
                                                  packed)) {
    return Path::failed;
  }
  if (sizes.total > capacity) {
    raise(handle, Fault::does_not_fit, dest, sizes.total, handle.my_pe);
    return Path::failed;
  }
  const Path path = GroupExecutor<Group>(handle, group, packed).propose({{place_of(handle, dest)}});
  if (path != Path::restart) return path;
  return collectv_staged(handle, group, dest, source) ? path : Path::failed;
}

template <class Group>
GSHMEM_DEVICE void put_block(const Handle& handle, Group group, void* dest, const void* source,
                             size_t bytes) {
  GroupExecutor<Group> x(handle, group);
  put_to_all(x, advance(dest, handle.memory->sizes.offset), source, bytes);
}

// This member's entry in the copy of a symmetric array that `pe` has.
template <class Group>
GSHMEM_DEVICE size_t entry_at(const Handle& handle, Group group, const size_t* entry, int pe) {
  const auto fetch = [&] { return load_from_peer(handle, entry, pe); };
  return handle.remote != 0 ? once(group, fetch) : fetch();
}

// False, and the job has failed, unless this member can take `count` units from `pe`.
GSHMEM_DEVICE bool check_incoming(const Handle& handle, const VariableBlocks& blocks, int pe,
                                  size_t count) {
  const bool expected = count == blocks.dest_counts[pe];
  if (expected && (count == 0 || blocks.dest != nullptr)) return true;
  raise(handle, expected ? Fault::null_buffer : Fault::sizes_differ, blocks.dest,
        count * blocks.unit, pe);
  return false;
}

template <class Group>
GSHMEM_DEVICE_OUTLINED bool alltoallv_staged(Handle handle, Group group, VariableBlocks blocks) {
  const PackedCall packed = PackedCall::of(Collective::alltoallv);
  StagingExecutor<Group> x(handle, group, packed);
  // The senders' counts pass through the stage, for as many receivers at a time as it holds.
  constexpr int batch = stage_size / sizeof(size_t);
  const auto* counts = reinterpret_cast<const size_t*>(x.stage(0));
  for (int first = 0; first < handle.n_pes; first += batch) {
    x.copy(x.stage(0), blocks.source_counts + first,
           Shape{smaller(batch, handle.n_pes - first) * sizeof(size_t)});
    x.barrier(whole_team);
    const int mine = handle.my_pe - first;
    for (int pe = 0; x.ok() && mine >= 0 && mine < batch && pe < handle.n_pes; ++pe) {
      const size_t count = entry_at(handle, group, counts + mine, pe);
      if (!check_incoming(handle, blocks, pe, count)) return false;
    }
    x.barrier(whole_team);
  }

  size_t largest = 0;
  for (int pe = 0; pe < handle.n_pes; ++pe) {
    if (blocks.count_out(pe) > largest) largest = blocks.count_out(pe);
  }
  if (largest != 0 && blocks.source == nullptr) {
    raise(handle, Fault::null_buffer, nullptr, largest, handle.my_pe);
    return false;
  }
  auto& sizes = handle.memory->sizes;
  if (group.rank() == 0) sizes.own = largest;
  if (!x.ok() || !combine_words<Collective::reduce, Op::max>(handle, group, &sizes.total,
                                                             &sizes.own, packed)) {
    return false;
  }
  if (sizes.total != 0) alltoall_staged(x, blocks, sizes.total);
  return x.ok();
}

template <class Group>
GSHMEM_DEVICE Path begin_alltoallv(const Handle& handle, Group group,
                                   const VariableBlocks& blocks) {
  Places places{{place_of(handle, blocks.source), place_of(handle, blocks.source_offsets),
                 place_of(handle, blocks.source_counts)}};
  if (places.at[1] == 0 || places.at[2] == 0) places.at[0] = 0;
  const Path path =
      GroupExecutor<Group>(handle, group, PackedCall::of(Collective::alltoallv)).propose(places);
  if (path != Path::restart) return path;
  return alltoallv_staged(handle, group, blocks) ? path : Path::failed;
}

// The symmetric address `bytes` after another, which may be beyond this PE's own part of a window.
GSHMEM_DEVICE const char* advance_symmetric(const Handle& handle, const void* address,
                                            size_t bytes) {
  const Symmetric found = find_in_any_region(handle.memory->state, address);
  if (found.window == nullptr || found.window->beyond.bytes == 0) return advance(address, bytes);
  return reinterpret_cast<const char*>(found.window->beyond.base + found.offset + bytes);
}

// Each member reads from the senders' arrays where its blocks lie.
template <class Group>
GSHMEM_DEVICE bool get_blocks(const Handle& handle, Group group, const VariableBlocks& blocks) {
  const GroupExecutor<Group> x(handle, group);
  for (int distance = 0; distance < handle.n_pes; ++distance) {
    const int pe = pe_after(x, distance);
    const size_t offset = entry_at(handle, group, blocks.source_offsets + handle.my_pe, pe);
    const size_t count = entry_at(handle, group, blocks.source_counts + handle.my_pe, pe);
    if (!check_incoming(handle, blocks, pe, count)) return false;
    if (count == 0) continue;
    x.get(blocks.incoming(pe), advance_symmetric(handle, blocks.source, offset * blocks.unit),
          Shape{count * blocks.unit}, pe);
  }
  return true;
}

}  // namespace gshmem::detail
