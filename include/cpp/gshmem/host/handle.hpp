// SPDX-License-Identifier: MIT
// What the host classes share.
#pragma once

#include <gshmem.h>

#include <cstddef>
#include <exception>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>

#include <gshmem/error.hpp>
#include <gshmem/types.hpp>

namespace gshmem::detail {

// Shares the ownership of whatever a C handle depends on.
using Owner = std::shared_ptr<void>;

template <class Raw>
class SharedHandle {
 public:
  SharedHandle() = default;

  /// Borrows a handle, which lives as long as `owner` or else as long as the caller keeps it.
  explicit SharedHandle(Raw raw, const Owner& owner = {}) : shared_(owner, raw) {}

  [[nodiscard]] Raw handle() const noexcept { return static_cast<Raw>(shared_.get()); }
  operator Raw() const noexcept { return handle(); }
  [[nodiscard]] const Owner& owner() const noexcept { return shared_; }

 private:
  Owner shared_;
};

// Tells a destructor whether an exception has cut its object's life short.
class Unwinding {
 public:
  explicit operator bool() const noexcept { return std::uncaught_exceptions() > at_birth_; }

 private:
  int at_birth_ = std::uncaught_exceptions();
};

// The result of a C function whose last parameter is for output.
template <class Result, class Function, class... Arguments>
Result result_of(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

// An overflow gives a size that the library refuses, on every PE of a collective call.
template <class T, class Count>
Count in_bytes(Count elements) {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>,
                "gshmem moves bytes, so the element type must be plain data");
  Count bytes = 0;
  const bool overflows = __builtin_mul_overflow(elements, sizeof(T), &bytes);
  return overflows ? std::numeric_limits<Count>::max() : bytes;
}

inline gshmem_space_t to_c(Space space) { return static_cast<gshmem_space_t>(space); }
inline gshmem_signal_op_t to_c(Signal op) { return static_cast<gshmem_signal_op_t>(op); }
inline gshmem_cmp_t to_c(Cmp cmp) { return static_cast<gshmem_cmp_t>(cmp); }
inline gshmem_reduce_op_t to_c(Op op) { return static_cast<gshmem_reduce_op_t>(op); }

}  // namespace gshmem::detail
