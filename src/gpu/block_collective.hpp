// A stream's collective by one block, as a kernel makes it. C++17.
#pragma once

#include <gshmem/device/variable_collectives.hpp>

namespace gshmem::impl {

// A call that moves a block, of any size or shape, between each two members.
struct PairwiseCall {
  detail::Call call;  // of a collectv, with this member's size
  detail::VariableBlocks blocks{};
  size_t capacity = 0;  // these two are of a collectv
  size_t* total = nullptr;

  [[nodiscard]] GSHMEM_HOST_DEVICE detail::PackedCall packed() const {
    return call.kind == detail::Collective::alltoall ? call.packed({})
                                                     : detail::PackedCall::of(call.kind);
  }
};

// With `must_stage`, the members have just found that an alltoall cannot take the direct path.
template <class Group>
GSHMEM_DEVICE_OUTLINED bool run_pairwise(detail::Handle handle, Group group, PairwiseCall what,
                                         bool must_stage) {
  using detail::Path;
  const detail::Call& call = what.call;
  detail::DirectExecutor x(handle, group, what.packed());
  if (call.kind == detail::Collective::collectv) {
    if (!run_collectv(x, call.dest, what.capacity, call.source, call.shape.count)) return false;
    if (what.total != nullptr && group.rank() == 0) *what.total = handle.memory->sizes.total;
    return true;
  }
  if (call.kind == detail::Collective::alltoallv) {
    return must_stage ? alltoallv_staged(x, what.blocks) : run_alltoallv(x, what.blocks);
  }
  const detail::Places places = must_stage ? detail::Places{} : places_of(handle, call);
  const Path path = places.at[0] != 0 ? x.propose(places) : Path::restart;
  if (path == Path::direct) {
    alltoall_direct(x, call.blocks());
    x.barrier(detail::whole_team);
  } else if (path == Path::restart) {
    alltoall_staged(static_cast<detail::StagingExecutor<Group>&>(x), call.blocks());
  }
  return x.ok();
}

template <class Group>
GSHMEM_DEVICE_OUTLINED bool run_through_stage(detail::Handle handle, Group group,
                                              detail::AnyReducer reducer, detail::Call call) {
  detail::StagingExecutor<Group> x(handle, group, call.packed(reducer));
  if (is_proxied(handle, call)) {
    x.run_proxied(reducer, call);
  } else {
    run_staged(x, reducer, call);
  }
  return x.ok();
}

// For a team that is not flat, or a call without bytes.
struct BlockCollective {
  static constexpr bool wide = false;

  detail::AnyReducer reducer;
  PairwiseCall what;
  bool is_pairwise;

  // Only the GPU knows the sizes of some.
  [[nodiscard]] size_t work() const { return is_pairwise ? SIZE_MAX / 2 : what.call.shape.count; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& handle, Group group) const {
    return is_pairwise ? run_pairwise(handle, group, what, false)
                       : run_through_stage(handle, group, reducer, what.call);
  }
};

}  // namespace gshmem::impl
