// SPDX-License-Identifier: MIT
// Chooses how a group of threads runs a collective whose sizes are the same on every member.
#pragma once

#include <gshmem/device/packets.hpp>

namespace gshmem::detail {

using NoReducer = Reducer<uint8_t, Op::bit_or>;

// The first is 0 if this member cannot take the direct path.
GSHMEM_DEVICE Places places_of(const Handle& handle, const Call& call) {
  if (!can_run_direct(call, handle.flat != 0)) return {};
  const uint64_t first = place_of(handle, call.needs_symmetric_source() ? call.source : call.dest);
  // The others read this member's source with their own stride.
  const uint64_t second = call.kind == Collective::reduce ? place_of(handle, call.dest)
                          : call.strided                  ? call.shape.source_stride + 1
                                                          : 1;
  return {{second != 0 ? first : 0, second}};
}

// Out of line, so that small calls do not pay for its code. `kind` is a template argument, so that
// each collective compiles only its own algorithms.
template <Collective kind, class Group, class R>
GSHMEM_DEVICE_OUTLINED bool run_algorithm(DirectExecutor<Group>& x, R reducer, const Call& given,
                                          const Places& places) {
  keep_in_memory(given);
  const auto call = [&] {
    return Call{kind, given.dest, given.source, given.shape, given.root, given.strided};
  };
  const Path path = places.at[0] != 0 ? x.propose(places) : Path::restart;
  if (path == Path::direct) {
    run_direct(x, reducer, call());
  } else if (path == Path::restart) {
    run_staged(static_cast<StagingExecutor<Group>&>(x), reducer, call());
  }
  return x.ok();
}

GSHMEM_DEVICE bool check_symmetric_buffer(const Handle& handle, const void* buffer,
                                          const Call& call, ptrdiff_t stride, bool per_pe) {
  if (!checks_enabled || find_symmetric(handle, buffer).peers == nullptr) return true;
  const Shape all{call.shape.block, call.shape.count * (per_pe ? handle.n_pes : 1)};
  return all.bytes() == 0 ||
         check_access(handle, buffer, footprint(all, stride).bytes, handle.my_pe);
}

GSHMEM_DEVICE bool check_call(const Handle& handle, const Call& call) {
  if (call.kind == Collective::broadcast && (call.root < 0 || call.root >= handle.n_pes)) {
    raise(handle, Fault::pe_out_of_range, nullptr, 0, call.root);
    return false;
  }
  return check_symmetric_buffer(handle, call.dest, call, call.shape.dest_stride, call.gathers()) &&
         (!call.reads_source(handle.my_pe) ||
          check_symmetric_buffer(handle, call.source, call, call.shape.source_stride,
                                 call.scatters()));
}

template <Collective kind, class Group, class R>
GSHMEM_DEVICE bool run_collective(const Handle& handle, Group group, R reducer, void* dest,
                                  const void* source, const Shape& shape, int root = 0,
                                  bool strided = false) {
  const Call call{kind, dest, source, shape, root, strided};
  const PackedCall packed = call.packed(reducer);
  if (!check_call(handle, call)) return false;
  if (fits_packets(handle, call)) {
    return PacketExchange<Group>(handle, group, packed).run(reducer, call);
  }
  DirectExecutor<Group> x(handle, group, packed);
  return run_algorithm<kind>(x, reducer, Call{call}, places_of(handle, call));
}

template <class Group>
GSHMEM_DEVICE bool run_sync(const Handle& handle, Group group) {
  GroupExecutor<Group> x(handle, group, PackedCall::of(Collective::barrier));
  x.barrier(whole_team);
  return x.ok();
}

// A sync completes what has gone to the team's members. The caller may also have sent to other
// nodes, through another team's context.
GSHMEM_HOST_DEVICE bool barrier_needs_quiet(const Handle& handle) {
  return handle.networked != 0 && handle.remote == 0;
}

}  // namespace gshmem::detail
