// Collectives, from the host, blocking or not, and on streams.
#include <numeric>

#include "api/entry.hpp"
#include "core/stream_calls.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)
using gshmem::detail::VariableBlocks;

#define GSHMEM_UNWRAP(...) __VA_ARGS__
#define GSHMEM_GIVEN(bytes) [=](Team& self) { return collective_traffic(self, bytes); }

namespace {

size_t for_each_member(const Team& team, size_t bytes) { return team.topology().size() * bytes; }

// A non-blocking call is counted before its type is refused.
size_t bytes_of(size_t count, gshmem_type_t type) {
  size_t bytes = 0;
  (void)attempt([&] { bytes = count * size_of(type); });
  return bytes;
}

size_t sum_over_members(const Team& team, const size_t* bytes) {
  return std::accumulate(bytes, bytes + team.topology().size(), size_t{0});
}

// The other members learn of a missing `request`, instead of being left waiting.
void start_collective(const char* call, Team& team, const Request& what,
                      gshmem_request_t* request) {
  if (const Outcome missing = attempt([&] { check_not_null(request, "request"); })) {
    return team.collectives().agree(what.signature(), missing);
  }
  *request = wrap(&team.outstanding().start(call, what));
}

}  // namespace

// The three forms of a call. `given` is the size of this PE's source.
#define GSHMEM_BLOCKING(name, parameters, given, ...)                                              \
  gshmem_status_t gshmem_##name(gshmem_team_t team, GSHMEM_UNWRAP parameters) {                    \
    [[maybe_unused]] constexpr bool on_host = true;                                                \
    return enter(                                                                                  \
        __func__, team, [=](Team& self) { self.collectives().__VA_ARGS__; }, GSHMEM_GIVEN(given)); \
  }
#define GSHMEM_ON_STREAM(name, parameters, given, ...)                                    \
  gshmem_status_t gshmem_##name##_on_stream(gshmem_team_t team, GSHMEM_UNWRAP parameters, \
                                            gshmem_stream_t stream) {                     \
    [[maybe_unused]] constexpr bool on_host = false;                                      \
    return enter(                                                                         \
        __func__, team, [=](Team& self) { StreamCalls(self, stream).__VA_ARGS__; },       \
        GSHMEM_GIVEN(given));                                                             \
  }
#define GSHMEM_NON_BLOCKING(name, parameters, given, ...)                                   \
  gshmem_status_t gshmem_##name##_nb(GSHMEM_UNWRAP parameters, gshmem_request_t* request) { \
    if (request != nullptr) *request = nullptr;                                             \
    return enter(                                                                           \
        __func__, team,                                                                     \
        [=, call = __func__](Team& self) {                                                  \
          start_collective(call, self, {Operation::name, __VA_ARGS__}, request);            \
        },                                                                                  \
        GSHMEM_GIVEN(given));                                                               \
  }

// Their usual combinations. The last two take the members of a Request after its operation.
#define GSHMEM_BLOCKING_AND_ON_STREAM(...) \
  GSHMEM_BLOCKING(__VA_ARGS__) GSHMEM_ON_STREAM(__VA_ARGS__)
#define GSHMEM_BOTH_HOST_FORMS(name, parameters, given, ...)                    \
  GSHMEM_BLOCKING(name, parameters, given, run({Operation::name, __VA_ARGS__})) \
  GSHMEM_NON_BLOCKING(name, (gshmem_team_t team, GSHMEM_UNWRAP parameters), given, __VA_ARGS__)
#define GSHMEM_ALL_FORMS(name, parameters, given, ...)         \
  GSHMEM_BOTH_HOST_FORMS(name, parameters, given, __VA_ARGS__) \
  GSHMEM_ON_STREAM(name, parameters, given, run({Operation::name, __VA_ARGS__}))

// clang-format off
#define GSHMEM_REDUCTION(name, given)                                                            \
  GSHMEM_ALL_FORMS(name,                                                                         \
      (void* dest, const void* source, size_t count, gshmem_type_t type, gshmem_reduce_op_t op), \
      given, dest, source, count, 0, {type, static_cast<gshmem::Op>(op)})

GSHMEM_REDUCTION(reduce, bytes_of(count, type))
GSHMEM_REDUCTION(reduce_scatter, for_each_member(self, bytes_of(count, type)))
GSHMEM_REDUCTION(inclusive_scan, bytes_of(count, type))
GSHMEM_REDUCTION(exclusive_scan, bytes_of(count, type))

GSHMEM_BOTH_HOST_FORMS(reduce_to_root,
    (void* dest, const void* source, size_t count, gshmem_type_t type, gshmem_reduce_op_t op,
     int root),
    bytes_of(count, type), dest, source, count, root, {type, static_cast<gshmem::Op>(op)})

GSHMEM_ALL_FORMS(broadcast, (void* dest, const void* source, size_t bytes, int root),
    self.topology().my_pe == root ? bytes : 0, dest, source, bytes, root)

GSHMEM_ALL_FORMS(collect, (void* dest, const void* source, size_t bytes),
    bytes, dest, source, bytes)

GSHMEM_BOTH_HOST_FORMS(gather, (void* dest, const void* source, size_t bytes, int root),
    bytes, dest, source, bytes, root)

GSHMEM_ALL_FORMS(alltoall, (void* dest, const void* source, size_t bytes),
    for_each_member(self, bytes), dest, source, bytes)

GSHMEM_NON_BLOCKING(barrier, (gshmem_team_t team), 0, nullptr, nullptr, 0)
GSHMEM_NON_BLOCKING(sync, (gshmem_team_t team), 0, nullptr, nullptr, 0)

GSHMEM_BLOCKING_AND_ON_STREAM(collectv,
    (void* dest, size_t capacity, const void* source, size_t bytes, size_t* total),
    bytes, collect({dest, capacity, source, bytes, total}))

GSHMEM_BLOCKING_AND_ON_STREAM(alltoall_strided,
    (void* dest, size_t dest_stride, const void* source, size_t source_stride, size_t element_bytes,
     size_t count),
    for_each_member(self, count * element_bytes),
    run({Operation::alltoall_strided, dest, source, count, 0, {}, element_bytes, dest_stride,
         source_stride}))

// On a stream, only the GPU can read the sizes.
GSHMEM_BLOCKING_AND_ON_STREAM(alltoallv,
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
