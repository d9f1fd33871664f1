// Defining the routines that detail/routines.h declares.
#pragma once

#include <pshmem.h>

#include <cstdint>
#include <gshmem/types.hpp>

#include "openshmem/state.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)

// The body goes under the shifted name. A profiler can replace the plain one, which is an alias.
#define ROUTINE(Result, name, ...)                                        \
  extern "C" decltype(name) name __attribute__((weak, alias("p" #name))); \
  Result p##name(__VA_ARGS__)

// A routine and its form that takes a context. `call` finds either context in `context`.
#define BOTH_FORMS(Result, name, call, ...)                        \
  ROUTINE(Result, shmem##name, __VA_ARGS__) {                      \
    const Context& context = default_context;                      \
    return call;                                                   \
  }                                                                \
  ROUTINE(Result, shmem_ctx##name, shmem_ctx_t ctx, __VA_ARGS__) { \
    const Context& context = context_of(ctx);                      \
    return call;                                                   \
  }

#define SECOND_NAME(name, first)                                           \
  extern "C" decltype(name) name __attribute__((weak, alias("p" #first))); \
  extern "C" decltype(name) p##name __attribute__((alias("p" #first)));

// NOLINTEND(bugprone-macro-parentheses)

// For gshmem::type_of.
template <>
struct gshmem::detail::StorageOf<gshmem_osh_complexf> : Is<Complex<float>> {};
template <>
struct gshmem::detail::StorageOf<gshmem_osh_complexd> : Is<Complex<double>> {};

namespace gshmem::openshmem {

using gshmem::type_of;

// Lets the routines of all types share one instance of a helper.
inline const void* untyped(const void* address) { return address; }

// A product that overflows gives a size or a stride that gshmem refuses.
inline size_t bytes_of(size_t count, size_t size) {
  size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

inline ptrdiff_t stride_of(ptrdiff_t elements, size_t size) {
  ptrdiff_t bytes = 0;
  return __builtin_mul_overflow(elements, size, &bytes) ? PTRDIFF_MAX : bytes;
}

}  // namespace gshmem::openshmem
