// SPDX-License-Identifier: MIT
// Waits and tests.
#pragma once

#include <sched.h>

#include "table.hpp"

namespace gshmem::roc {

enum class Goal { all, any, some };

// gshmem waits on integers only, so floating words are polled here.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 2, uint16_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

template <class T>
GSHMEM_ROC_BOTH bool real_meets(const T* word, Cmp cmp, T value, BitsOf<T>& bits) {
  using Bits = BitsOf<T>;
  using Number = std::conditional_t<sizeof(T) == 2, float, T>;
  const Ctx& ctx = default_ctx();
  const auto* address = reinterpret_cast<const Bits*>(word);
  [[maybe_unused]] const Bits zero = 0;
  // These waits return at once. They acquire what was ordered before the update of the word.
  GSHMEM_ROC_EITHER(
      void(ctx.device.wait(Thread{}, address, Cmp::ge, 0, &bits)),
      (check(gshmem_get(handle_of(ctx), &bits, address, sizeof bits, ctx.device.my_pe())),
       check(gshmem_wait(handle_of(ctx), type_of<Bits>, address, GSHMEM_CMP_GE, &zero))));
  T current{};
  __builtin_memcpy(static_cast<void*>(&current), &bits, sizeof bits);
  const auto left = static_cast<Number>(current);
  const auto right = static_cast<Number>(value);
  switch (cmp) {
    case Cmp::eq: return left == right;
    case Cmp::ne: return left != right;
    case Cmp::gt: return left > right;
    case Cmp::ge: return left >= right;
    case Cmp::lt: return left < right;
    default: return left <= right;
  }
}

// Unlike polling, this is reported when it lasts, and keeps GSHMEM_TIMEOUT.
template <class Bits>
GSHMEM_ROC_BOTH void wait_for_change(const void* word, Bits seen) {
  const auto* address = static_cast<const Bits*>(word);
  GSHMEM_ROC_EITHER(void(default_ctx().device.wait(Thread{}, address, Cmp::ne, seen)),
                    check(gshmem_wait(host_ctx(), type_of<Bits>, address, GSHMEM_CMP_NE, &seen)));
}

// Whether polling should go on. On the host, a failed job ends the process.
GSHMEM_ROC_BOTH bool keeps_waiting([[maybe_unused]] unsigned round) {
  return GSHMEM_ROC_EITHER(round % 64 != 0 || !default_ctx().device.failed(), sched_yield() == 0);
}

template <Goal goal, class T>
GSHMEM_ROC_BOTH size_t wait_for_reals(const WaitSet<T>& set, size_t* indices) {
  size_t first = 0;  // for Goal::all, the words before it have met the condition
  for (unsigned round = 1;; ++round) {
    size_t found = 0;
    bool pending = false;
    for (size_t i = first; i < set.count && !(goal == Goal::all && pending); ++i) {
      if (set.skip != nullptr && set.skip[i] != 0) continue;
      const T value = set.values != nullptr ? set.values[i] : set.value;
      BitsOf<T> seen = 0;
      if (!real_meets(set.words + i, set.cmp, value, seen)) {
        pending = true;
        if (goal == Goal::all) wait_for_change(set.words + (first = i), seen);
      } else if (goal == Goal::any) {
        return i;
      } else if (goal == Goal::some) {
        indices[found++] = i;
      }
    }
    if (found != 0 || !pending || !keeps_waiting(round)) {
      return goal == Goal::any ? GSHMEM_NO_INDEX : found;
    }
  }
}

template <Goal goal, class T>
GSHMEM_DEVICE size_t wait_in_kernel(const WaitSet<T>& set, [[maybe_unused]] size_t* indices) {
  const DeviceContext& ctx = default_ctx().device;
  if constexpr (goal == Goal::all) {
    ctx.wait_all(Thread{}, set);
    return 0;
  } else if constexpr (goal == Goal::any) {
    return ctx.wait_any(Thread{}, set);
  } else {
    return ctx.wait_some(Thread{}, set, indices);
  }
}

template <class T>
size_t wait_on_host(Goal goal, const WaitSet<T>& set, size_t* indices) {
  size_t result = 0;
  const auto call = [&](auto function, auto... results) {
    check(function(host_ctx(), type_of<T>, set.words, set.count, set.skip,
                   static_cast<gshmem_cmp_t>(set.cmp),
                   set.values != nullptr ? set.values : &set.value,
                   set.values != nullptr ? set.count : 1, results...));
  };
  if (goal == Goal::all) call(gshmem_wait_all);
  if (goal == Goal::any) call(gshmem_wait_any, &result);
  if (goal == Goal::some) call(gshmem_wait_some, indices, &result);
  return result;
}

template <Goal goal, class T>
GSHMEM_ROC_BOTH size_t wait_for(const T* words, size_t count, size_t* indices, const int* skip,
                                int cmp, Same<T> value, const Same<T>* values) {
  const WaitSet<T> set{words, count, static_cast<Cmp>(cmp), value, values, skip};
  if constexpr (std::is_integral_v<T>) {
    return GSHMEM_ROC_EITHER(wait_in_kernel<goal>(set, indices), wait_on_host(goal, set, indices));
  } else {
    return wait_for_reals<goal>(set, indices);
  }
}

template <class T>
GSHMEM_ROC_BOTH void wait(const T* word, int cmp, T value) {
  if constexpr (std::is_integral_v<T>) {
    GSHMEM_ROC_EITHER(
        void(default_ctx().device.wait(Thread{}, word, static_cast<Cmp>(cmp), value)),
        check(gshmem_wait(host_ctx(), type_of<T>, word, static_cast<gshmem_cmp_t>(cmp), &value)));
  } else {
    wait_for<Goal::all>(word, 1, nullptr, nullptr, cmp, value, nullptr);
  }
}

template <class T>
GSHMEM_ROC_BOTH int test(const T* word, int cmp, T value) {
  int met = 0;
  if constexpr (std::is_integral_v<T>) {
    GSHMEM_ROC_EITHER(
        void(met = default_ctx().device.test(Thread{}, word, static_cast<Cmp>(cmp), value)),
        check(gshmem_test(host_ctx(), type_of<T>, word, static_cast<gshmem_cmp_t>(cmp), &value,
                          &met)));
  } else {
    BitsOf<T> seen = 0;
    met = real_meets(word, static_cast<Cmp>(cmp), value, seen);
  }
  return met;
}

}  // namespace gshmem::roc

namespace rocshmem {

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define GSHMEM_ROC_WAITS_OF_ARRAYS(head, name, form, T, last, ...)                              \
  head GSHMEM_ROC_BOTH void rocshmem##name##wait_until_all##form(                               \
      T* ivars, size_t nelems, const int* status, int cmp, last) {                              \
    gshmem::roc::wait_for<gshmem::roc::Goal::all>(ivars, nelems, nullptr, status, cmp,          \
                                                  __VA_ARGS__);                                 \
  }                                                                                             \
  head GSHMEM_ROC_BOTH size_t rocshmem##name##wait_until_any##form(                             \
      T* ivars, size_t nelems, const int* status, int cmp, last) {                              \
    return gshmem::roc::wait_for<gshmem::roc::Goal::any>(ivars, nelems, nullptr, status, cmp,   \
                                                         __VA_ARGS__);                          \
  }                                                                                             \
  head GSHMEM_ROC_BOTH size_t rocshmem##name##wait_until_some##form(                            \
      T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, last) {             \
    return gshmem::roc::wait_for<gshmem::roc::Goal::some>(ivars, nelems, indices, status, cmp,  \
                                                          __VA_ARGS__);                         \
  }
#define GSHMEM_ROC_WAITS(head, name, T)                                                         \
  head GSHMEM_ROC_BOTH void rocshmem##name##wait_until(T* ivars, int cmp, T val) {              \
    gshmem::roc::wait(ivars, cmp, val);                                                         \
  }                                                                                             \
  head GSHMEM_ROC_BOTH int rocshmem##name##test(T* ivars, int cmp, T val) {                     \
    return gshmem::roc::test(ivars, cmp, val);                                                  \
  }                                                                                             \
  GSHMEM_ROC_WAITS_OF_ARRAYS(head, name, , T, T val, val, nullptr)                              \
  GSHMEM_ROC_WAITS_OF_ARRAYS(head, name, _vector, T, T* vals, {}, vals)

GSHMEM_ROC_ALL_TYPES(GSHMEM_ROC_PLAIN, GSHMEM_ROC_WAITS)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

GSHMEM_ROC_BOTH uint64_t rocshmem_signal_fetch(const uint64_t* sig_addr) {
  uint64_t value = 0;
  GSHMEM_ROC_EITHER(
      void(value = gshmem::roc::default_ctx().device.signal_fetch(gshmem::Thread{}, sig_addr)),
      gshmem::roc::check(gshmem_signal_fetch(gshmem::roc::host_ctx(), sig_addr, &value)));
  return value;
}

GSHMEM_ROC_BOTH uint64_t rocshmem_signal_wait_until(uint64_t* sig_addr, int cmp,
                                                    uint64_t cmp_value) {
  uint64_t seen = 0;
  GSHMEM_ROC_EITHER(
      void(gshmem::roc::default_ctx().device.wait(gshmem::Thread{}, sig_addr,
                                                  static_cast<gshmem::Cmp>(cmp), cmp_value, &seen)),
      gshmem::roc::check(gshmem_signal_wait(gshmem::roc::host_ctx(), sig_addr,
                                            static_cast<gshmem_cmp_t>(cmp), cmp_value, &seen)));
  return seen;
}

inline void rocshmem_signal_wait_until_on_stream(uint64_t* sig_addr, int cmp, uint64_t cmp_value,
                                                 gshmem_stream_t stream) {
  gshmem::roc::check(gshmem_signal_wait_on_stream(
      gshmem::roc::host_ctx(), sig_addr, static_cast<gshmem_cmp_t>(cmp), cmp_value, stream));
}

#if defined(GSHMEM_ROC_CONSTANT)
GSHMEM_DEVICE uint64_t rocshmem_signal_fetch_wave(const uint64_t* sig_addr) {
  return gshmem::roc::default_ctx().device.signal_fetch(gshmem::Wave{}, sig_addr);
}

GSHMEM_DEVICE uint64_t rocshmem_signal_fetch_wg(const uint64_t* sig_addr) {
  return gshmem::roc::default_ctx().device.signal_fetch(gshmem::Block{}, sig_addr);
}
#endif

}  // namespace rocshmem
