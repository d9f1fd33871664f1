// Waits and tests.
#include "openshmem/routine.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

static_assert(SHMEM_CMP_EQ == GSHMEM_CMP_EQ && SHMEM_CMP_NE == GSHMEM_CMP_NE &&
              SHMEM_CMP_GT == GSHMEM_CMP_GT && SHMEM_CMP_GE == GSHMEM_CMP_GE &&
              SHMEM_CMP_LT == GSHMEM_CMP_LT && SHMEM_CMP_LE == GSHMEM_CMP_LE);

gshmem_cmp_t comparison(int cmp) { return static_cast<gshmem_cmp_t>(cmp); }

// Calls a gshmem function on the default context, and returns what it leaves in its last argument.
template <class Result, auto call, class... Arguments>
__attribute__((noinline)) Result ask(Arguments... arguments) {
  if constexpr (std::is_void_v<Result>) {
    check(call(default_context.handle, arguments...));
  } else {
    Result result{};
    check(call(default_context.handle, arguments..., &result));
    return result;
  }
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WORD(Result, T, name, call)                                                             \
  ROUTINE(Result, name, T* ivar, int cmp, T cmp_value) {                                        \
    return ask<Result, call>(type_of<T>, untyped(ivar), comparison(cmp), untyped(&cmp_value)); \
  }
#define WORD_WAITS(unused, T, N) \
  WORD(void, T, shmem##N##_wait_until, gshmem_wait) WORD(int, T, shmem##N##_test, gshmem_test)

// The routines named _some take `indices` as well, which `declared` and `passed` then add.
#define ARRAY(Result, T, name, call, declared, passed)                                            \
  ROUTINE(Result, name, T* ivars, size_t nelems declared(), const int* status, int cmp,           \
          T cmp_value) {                                                                          \
    return ask<Result, call>(type_of<T>, untyped(ivars), nelems, status, comparison(cmp),       \
                             untyped(&cmp_value), size_t{1} passed());                            \
  }                                                                                               \
  ROUTINE(Result, name##_vector, T* ivars, size_t nelems declared(), const int* status, int cmp,  \
          const T* cmp_values) {                                                                  \
    return ask<Result, call>(type_of<T>, untyped(ivars), nelems, status, comparison(cmp),       \
                             untyped(cmp_values), nelems passed());                               \
  }
#define NOTHING()
#define DECLARED() , size_t* indices
#define PASSED() , indices
#define ARRAY_WAITS(unused, T, N)                                                   \
  ARRAY(void, T, shmem##N##_wait_until_all, gshmem_wait_all, NOTHING, NOTHING)      \
  ARRAY(size_t, T, shmem##N##_wait_until_any, gshmem_wait_any, NOTHING, NOTHING)    \
  ARRAY(size_t, T, shmem##N##_wait_until_some, gshmem_wait_some, DECLARED, PASSED)  \
  ARRAY(int, T, shmem##N##_test_all, gshmem_test_all, NOTHING, NOTHING)             \
  ARRAY(size_t, T, shmem##N##_test_any, gshmem_test_any, NOTHING, NOTHING)          \
  ARRAY(size_t, T, shmem##N##_test_some, gshmem_test_some, DECLARED, PASSED)

#define OLD_WAIT(unused, T, N)                               \
  ROUTINE(void, shmem##N##_wait, T* ivar, T cmp_value) {     \
    pshmem##N##_wait_until(ivar, SHMEM_CMP_NE, cmp_value);   \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

GSHMEM_OSH_WAIT(WORD_WAITS, )
GSHMEM_OSH_WAIT(ARRAY_WAITS, )
GSHMEM_OSH_OLD_INTEGER(OLD_WAIT, )
SECOND_NAME(shmem_wait, shmem_long_wait)
SECOND_NAME(shmem_wait_until, shmem_long_wait_until)

ROUTINE(uint64_t, shmem_signal_wait_until, uint64_t* sig_addr, int cmp, uint64_t cmp_value) {
  return ask<uint64_t, gshmem_signal_wait>(sig_addr, comparison(cmp), cmp_value);
}
