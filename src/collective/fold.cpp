#include "collective/fold.hpp"

#include <cstring>
#include <limits>

#include "support/elements.hpp"

namespace gshmem::impl {
namespace {

template <class T>
T load(const char* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
void store(char* dest, const T& value) {
  if constexpr (detail::is_complex<T>) {
    store(dest, value.re);
    store(dest + sizeof value.re, value.im);
  } else if constexpr (std::is_same_v<T, long double> &&
                       std::numeric_limits<long double>::digits == 64) {
    // x87 pads its 10 bytes, and results are to have the same bits on every PE.
    std::memset(dest, 0, sizeof value);
    std::memcpy(dest, &value, 10);
  } else {
    std::memcpy(dest, &value, sizeof value);
  }
}

template <class T, Op op>
void apply_to_all(char* result, const char* left, const char* right, size_t bytes) {
  const size_t count = bytes / sizeof(T);
  // An overlap is exact, so the loop can be vectorized all the same.
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (size_t i = 0; i < count; ++i) {
    const size_t at = i * sizeof(T);
    store(result + at, detail::apply<op>(load<T>(left + at), load<T>(right + at)));
  }
}

template <class T, Op op>
void fill_with_identity(char* result, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(T)) store(result + at, detail::identity<op, T>());
}

}  // namespace

Fold fold_for(detail::AnyReducer reducer) {
  const auto op = static_cast<gshmem_reduce_op_t>(reducer.op);
  check_enum(op, GSHMEM_OP_MAXLOC, "reduce operation");
  Fold fold;
  visit_type(reducer.type, [&]<class T>(detail::Is<T>) {
    detail::visit_reducer<T>(reducer.op, [&]<Op fixed>(detail::Reducer<T, fixed>) {
      fold = {apply_to_all<T, fixed>, fill_with_identity<T, fixed>};
    });
  });
  if (fold.apply == nullptr) {
    fail(GSHMEM_ERR_ARGUMENT, "the operation ", name_of(op), " is not defined for the type ",
         name_of(reducer.type));
  }
  return fold;
}

}  // namespace gshmem::impl
