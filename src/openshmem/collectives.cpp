// The collectives of teams. Programs seldom look at their results, so an error ends the program.
#include "openshmem/routine.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

template <auto call, class... Arguments>
__attribute__((noinline)) int run(shmem_team_t team, void* dest, Arguments... arguments) {
  check(call(handle_of(team), dest, arguments...));
  return 0;
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COPIES(T, N, S, size)                                                                     \
  ROUTINE(int, shmem##N##_broadcast##S, shmem_team_t team, GSHMEM_OSH_COPY(T), int PE_root) {     \
    return run<gshmem_broadcast>(team, dest, untyped(source), bytes_of(nelems, size), PE_root);   \
  }                                                                                               \
  ROUTINE(int, shmem##N##_collect##S, shmem_team_t team, GSHMEM_OSH_COPY(T)) {                    \
    return run<gshmem_collectv>(team, dest, SIZE_MAX, untyped(source), bytes_of(nelems, size),    \
                                nullptr);                                                         \
  }                                                                                               \
  ROUTINE(int, shmem##N##_fcollect##S, shmem_team_t team, GSHMEM_OSH_COPY(T)) {                   \
    return run<gshmem_collect>(team, dest, untyped(source), bytes_of(nelems, size));              \
  }                                                                                               \
  ROUTINE(int, shmem##N##_alltoall##S, shmem_team_t team, GSHMEM_OSH_COPY(T)) {                   \
    return run<gshmem_alltoall>(team, dest, untyped(source), bytes_of(nelems, size));             \
  }                                                                                               \
  ROUTINE(int, shmem##N##_alltoalls##S, shmem_team_t team, GSHMEM_OSH_STRIDES(T), size_t nelems) { \
    return run<gshmem_alltoall_strided>(team, dest, bytes_of(dst, size), untyped(source),         \
                                        bytes_of(sst, size), size, nelems);                       \
  }
#define TYPED_COPIES(unused, T, N) COPIES(T, N, , sizeof(T))

#define COMBINE(T, name, call, OP)                                                 \
  ROUTINE(int, shmem##name, shmem_team_t team, GSHMEM_OSH_COPY(T)) {               \
    return run<call>(team, dest, untyped(source), nelems, type_of<T>, GSHMEM_OP_##OP); \
  }
#define REDUCE(T, name, OP) COMBINE(T, name##_reduce, gshmem_reduce, OP)
#define BITWISE(unused, T, N) REDUCE(T, N##_and, AND) REDUCE(T, N##_or, OR) REDUCE(T, N##_xor, XOR)
#define EXTREMES(unused, T, N) REDUCE(T, N##_max, MAX) REDUCE(T, N##_min, MIN)
#define ARITHMETIC(unused, T, N)                            \
  REDUCE(T, N##_sum, SUM) REDUCE(T, N##_prod, PROD)         \
  COMBINE(T, N##_sum_inscan, gshmem_inclusive_scan, SUM)    \
  COMBINE(T, N##_sum_exscan, gshmem_exclusive_scan, SUM)
// NOLINTEND(bugprone-macro-parentheses)

GSHMEM_OSH_RMA(TYPED_COPIES, )
COPIES(void, , mem, size_t{1})
GSHMEM_OSH_AND(BITWISE, )
GSHMEM_OSH_RMA(EXTREMES, )
GSHMEM_OSH_SUM(ARITHMETIC, )
// clang-format on

ROUTINE(void, shmem_barrier_all, void) { check(gshmem_barrier(session.world)); }
ROUTINE(void, shmem_sync_all, void) { check(gshmem_sync(session.world)); }

ROUTINE(int, shmem_team_sync, shmem_team_t team) {
  check(gshmem_sync(handle_of(team)));
  return 0;
}
