// Collectives, from the host and on streams.
#include <numeric>

#include "api/entry.hpp"
#include "core/stream_calls.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)
using gshmem::detail::VariableBlocks;

#define GSHMEM_UNWRAP(...) __VA_ARGS__
#define GSHMEM_GIVEN(bytes) [=](Team& self) { return collective_traffic(self, bytes); }

namespace {

size_t for_each_member(const Team& team, size_t bytes) { return team.topology().size() * bytes; }

size_t sum_over_members(const Team& team, const size_t* bytes) {
  return std::accumulate(bytes, bytes + team.topology().size(), size_t{0});
}

}  // namespace

// A call from the host and its twin on a stream. `given` is the size of this PE's source.
#define GSHMEM_COLLECTIVE(name, parameters, given, ...)                                            \
  gshmem_status_t gshmem_##name(gshmem_team_t team, GSHMEM_UNWRAP parameters) {                    \
    [[maybe_unused]] constexpr bool on_host = true;                                                \
    return enter(                                                                                  \
        __func__, team, [=](Team& self) { self.collectives().__VA_ARGS__; }, GSHMEM_GIVEN(given)); \
  }                                                                                                \
  gshmem_status_t gshmem_##name##_on_stream(gshmem_team_t team, GSHMEM_UNWRAP parameters,          \
                                            gshmem_stream_t stream) {                              \
    [[maybe_unused]] constexpr bool on_host = false;                                               \
    return enter(                                                                                  \
        __func__, team, [=](Team& self) { StreamCalls(self, stream).__VA_ARGS__; },                \
        GSHMEM_GIVEN(given));                                                                      \
  }

// clang-format off
#define GSHMEM_REDUCTION(name, given)                                                            \
  GSHMEM_COLLECTIVE(name,                                                                        \
      (void* dest, const void* source, size_t count, gshmem_type_t type, gshmem_reduce_op_t op), \
      given,                                                                                     \
      run({Operation::name, dest, source, count, 0, {type, static_cast<gshmem::Op>(op)}}))

GSHMEM_REDUCTION(reduce, count * size_of(type))
GSHMEM_REDUCTION(reduce_scatter, for_each_member(self, count * size_of(type)))
GSHMEM_REDUCTION(inclusive_scan, count * size_of(type))
GSHMEM_REDUCTION(exclusive_scan, count * size_of(type))

GSHMEM_COLLECTIVE(broadcast, (void* dest, const void* source, size_t bytes, int root),
    self.topology().my_pe == root ? bytes : 0, run({Operation::broadcast, dest, source, bytes, root}))

GSHMEM_COLLECTIVE(collect, (void* dest, const void* source, size_t bytes),
    bytes, run({Operation::collect, dest, source, bytes}))

GSHMEM_COLLECTIVE(collectv,
    (void* dest, size_t capacity, const void* source, size_t bytes, size_t* total),
    bytes, collect({dest, capacity, source, bytes, total}))

GSHMEM_COLLECTIVE(alltoall, (void* dest, const void* source, size_t bytes),
    for_each_member(self, bytes), run({Operation::alltoall, dest, source, bytes}))

GSHMEM_COLLECTIVE(alltoall_strided,
    (void* dest, size_t dest_stride, const void* source, size_t source_stride, size_t element_bytes,
     size_t count),
    for_each_member(self, count * element_bytes),
    run({Operation::alltoall_strided, dest, source, count, 0, {}, element_bytes, dest_stride,
         source_stride}))

// On a stream, only the GPU can read the sizes.
GSHMEM_COLLECTIVE(alltoallv,
    (void* dest, const size_t* dest_bytes, const size_t* dest_offsets, const void* source,
     const size_t* source_bytes, const size_t* source_offsets),
    on_host ? sum_over_members(self, source_bytes) : 0,
    alltoall(VariableBlocks{dest, dest_offsets, dest_bytes, source, source_offsets, source_bytes, 1}))
// clang-format on

gshmem_status_t gshmem_barrier(gshmem_team_t team) {
  return enter(
      __func__, team, [=](Team& self) { self.collectives().barrier({Operation::barrier}); },
      GSHMEM_GIVEN(0));
}

gshmem_status_t gshmem_sync(gshmem_team_t team) {
  return enter(
      __func__, team, [=](Team& self) { self.collectives().agree({Operation::sync}, {}); },
      GSHMEM_GIVEN(0));
}

gshmem_status_t gshmem_barrier_on_stream(gshmem_team_t team, gshmem_stream_t stream) {
  return enter(
      __func__, team, [=](Team& self) { StreamCalls(self, stream).barrier(); }, GSHMEM_GIVEN(0));
}

gshmem_status_t gshmem_sync_on_stream(gshmem_team_t team, gshmem_stream_t stream) {
  return enter(
      __func__, team, [=](Team& self) { StreamCalls(self, stream).sync(); }, GSHMEM_GIVEN(0));
}
