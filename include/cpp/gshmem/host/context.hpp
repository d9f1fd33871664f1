// SPDX-License-Identifier: MIT
// One-sided operations from the host. Include <gshmem/gshmem.hpp>.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gshmem/host/handle.hpp>

namespace gshmem {

class Team;

/// How a PE's memory is reached.
struct Route {
  bool is_load_store;
  std::string why;  ///< For people: the route's name and the reason.
};

/// A sequence of one-sided operations. Job::context() gives one, and Team makes more.
class Context : public detail::SharedHandle<gshmem_ctx_t> {
 public:
  using SharedHandle::SharedHandle;

  [[nodiscard]] inline Team team() const;

  template <class T>
  [[nodiscard]] T* ptr(T* address, int pe) const noexcept {
    return static_cast<T*>(gshmem_ptr(handle(), address, pe));
  }
  [[nodiscard]] Route route_to(Space space, int pe) const {
    gshmem_route_t route{};
    char why[512];
    check(
        gshmem_route_to(handle(), static_cast<gshmem_space_t>(space), pe, &route, why, sizeof why));
    return {route == GSHMEM_ROUTE_LOAD_STORE, why};
  }

  void fence() const { check(gshmem_fence(handle())); }
  void quiet() const { check(gshmem_quiet(handle())); }
  void quiet(int pe) const { check(gshmem_quiet_pe(handle(), pe)); }

  // Put and get.

  template <class T>
  void p(T* dest, detail::Same<T> value, int pe) const {
    put(dest, &value, 1, pe);
  }
  template <class T>
  [[nodiscard]] T g(const T* source, int pe) const {
    T value{};
    get(&value, source, 1, pe);
    return value;
  }

// Each transfer comes in three forms: blocking, non-blocking, and on a stream.
#define GSHMEM_CONTIGUOUS_FORMS(name)                                                             \
  template <class T>                                                                              \
  void name(T* dest, const T* source, size_t count, int pe) const {                               \
    copy(gshmem_##name, dest, source, count, pe);                                                 \
  }                                                                                               \
  template <class T>                                                                              \
  void name##_nbi(T* dest, const T* source, size_t count, int pe) const {                         \
    copy(gshmem_##name##_nbi, dest, source, count, pe);                                           \
  }                                                                                               \
  template <class T>                                                                              \
  void name##_on_stream(T* dest, const T* source, size_t count, int pe, StreamRef stream) const { \
    copy(gshmem_##name##_on_stream, dest, source, count, pe, stream);                             \
  }
  GSHMEM_CONTIGUOUS_FORMS(put)
  GSHMEM_CONTIGUOUS_FORMS(get)
#undef GSHMEM_CONTIGUOUS_FORMS

// These move `count` blocks of `block` elements each.
#define GSHMEM_STRIDED_FORMS(name)                                                                 \
  template <class T>                                                                               \
  void name(T* dest, ptrdiff_t dest_stride, const T* source, ptrdiff_t source_stride,              \
            size_t block, size_t count, int pe) const {                                            \
    copy_strided(gshmem_##name, dest, dest_stride, source, source_stride, block, count, pe);       \
  }                                                                                                \
  template <class T>                                                                               \
  void name##_nbi(T* dest, ptrdiff_t dest_stride, const T* source, ptrdiff_t source_stride,        \
                  size_t block, size_t count, int pe) const {                                      \
    copy_strided(gshmem_##name##_nbi, dest, dest_stride, source, source_stride, block, count, pe); \
  }                                                                                                \
  template <class T>                                                                               \
  void name##_on_stream(T* dest, ptrdiff_t dest_stride, const T* source, ptrdiff_t source_stride,  \
                        size_t block, size_t count, int pe, StreamRef stream) const {              \
    copy_strided(gshmem_##name##_on_stream, dest, dest_stride, source, source_stride, block,       \
                 count, pe, stream);                                                               \
  }
  GSHMEM_STRIDED_FORMS(put_strided)
  GSHMEM_STRIDED_FORMS(get_strided)
#undef GSHMEM_STRIDED_FORMS

// Indexed transfers and accumulates, of `count` blocks of `block` elements each.
#define GSHMEM_INDEXED_FORMS(suffix)                                                              \
  template <class T>                                                                              \
  void put_indexed##suffix(T* dest, const size_t* indices, const T* source, size_t block,         \
                           size_t count, int pe) const {                                          \
    check(gshmem_put_indexed##suffix(handle(), dest, indices, source, detail::in_bytes<T>(block), \
                                     count, pe));                                                 \
  }                                                                                               \
  template <class T>                                                                              \
  void get_indexed##suffix(T* dest, const T* source, const size_t* indices, size_t block,         \
                           size_t count, int pe) const {                                          \
    check(gshmem_get_indexed##suffix(handle(), dest, source, indices, detail::in_bytes<T>(block), \
                                     count, pe));                                                 \
  }
  GSHMEM_INDEXED_FORMS()
  GSHMEM_INDEXED_FORMS(_nbi)
#undef GSHMEM_INDEXED_FORMS
  template <class T>
  void put_indexed_on_stream(T* dest, const size_t* indices, const T* source, size_t block,
                             size_t count, int pe, StreamRef stream) const {
    check(gshmem_put_indexed_on_stream(handle(), dest, indices, source, detail::in_bytes<T>(block),
                                       count, pe, stream));
  }
  template <class T>
  void get_indexed_on_stream(T* dest, const T* source, const size_t* indices, size_t block,
                             size_t count, int pe, StreamRef stream) const {
    check(gshmem_get_indexed_on_stream(handle(), dest, source, indices, detail::in_bytes<T>(block),
                                       count, pe, stream));
  }

  template <class T>
  void accumulate(T* dest, const T* source, size_t count, Op op, int pe) const {
    check(gshmem_accumulate(handle(), dest, source, count, type_of<T>, detail::to_c(op), pe));
  }
  template <class T>
  void accumulate_on_stream(T* dest, const T* source, size_t count, Op op, int pe,
                            StreamRef stream) const {
    check(gshmem_accumulate_on_stream(handle(), dest, source, count, type_of<T>, detail::to_c(op),
                                      pe, stream));
  }
  template <class T>
  void accumulate_strided(T* dest, ptrdiff_t dest_stride, const T* source, ptrdiff_t source_stride,
                          size_t block, size_t count, Op op, int pe) const {
    check(gshmem_accumulate_strided(handle(), dest, dest_stride, source, source_stride, block,
                                    count, type_of<T>, detail::to_c(op), pe));
  }
  template <class T>
  void accumulate_strided_on_stream(T* dest, ptrdiff_t dest_stride, const T* source,
                                    ptrdiff_t source_stride, size_t block, size_t count, Op op,
                                    int pe, StreamRef stream) const {
    check(gshmem_accumulate_strided_on_stream(handle(), dest, dest_stride, source, source_stride,
                                              block, count, type_of<T>, detail::to_c(op), pe,
                                              stream));
  }
  template <class T>
  void accumulate_indexed(T* dest, const size_t* indices, const T* source, size_t block,
                          size_t count, Op op, int pe) const {
    check(gshmem_accumulate_indexed(handle(), dest, indices, source, block, count, type_of<T>,
                                    detail::to_c(op), pe));
  }
  template <class T>
  void accumulate_indexed_on_stream(T* dest, const size_t* indices, const T* source, size_t block,
                                    size_t count, Op op, int pe, StreamRef stream) const {
    check(gshmem_accumulate_indexed_on_stream(handle(), dest, indices, source, block, count,
                                              type_of<T>, detail::to_c(op), pe, stream));
  }

  // Signals.

  template <class T>
  void put_signal(T* dest, const T* source, size_t count, uint64_t* word, uint64_t value, Signal op,
                  int pe) const {
    copy(gshmem_put_signal, dest, source, count, word, value, detail::to_c(op), pe);
  }
  template <class T>
  void put_signal_nbi(T* dest, const T* source, size_t count, uint64_t* word, uint64_t value,
                      Signal op, int pe) const {
    copy(gshmem_put_signal_nbi, dest, source, count, word, value, detail::to_c(op), pe);
  }
  template <class T>
  void put_signal_on_stream(T* dest, const T* source, size_t count, uint64_t* word, uint64_t value,
                            Signal op, int pe, StreamRef stream) const {
    copy(gshmem_put_signal_on_stream, dest, source, count, word, value, detail::to_c(op), pe,
         stream);
  }
  void signal(uint64_t* word, uint64_t value, Signal op, int pe) const {
    check(gshmem_signal(handle(), word, value, detail::to_c(op), pe));
  }
  [[nodiscard]] uint64_t signal_fetch(const uint64_t* word) const {
    return detail::result_of<uint64_t>(gshmem_signal_fetch, handle(), word);
  }
  /// Returns the value that met the condition.
  uint64_t signal_wait(const uint64_t* word, Cmp cmp, uint64_t value) const {
    return detail::result_of<uint64_t>(gshmem_signal_wait, handle(), word, detail::to_c(cmp),
                                       value);
  }

  // Atomics and locks.

  template <class T>
  [[nodiscard]] T atomic_fetch(const T* word, int pe) const {
    return fetching(GSHMEM_ATOMIC_FETCH, const_cast<T*>(word), T{}, pe);
  }
  template <class T>
  void atomic_fetch_nbi(T* fetched, const T* word, int pe) const {
    check(gshmem_atomic_nbi(handle(), type_of<T>, GSHMEM_ATOMIC_FETCH, const_cast<T*>(word),
                            nullptr, fetched, pe));
  }

// Each update comes in three forms: plain, returning the old value, and storing it by quiet().
#define GSHMEM_ATOMIC_FORMS(op, plain, fetch)                                        \
  template <class T>                                                                 \
  void plain(T* word, detail::Same<T> operand, int pe) const {                       \
    check(gshmem_atomic(handle(), type_of<T>, op, word, &operand, nullptr, pe));     \
  }                                                                                  \
  template <class T>                                                                 \
  [[nodiscard]] T fetch(T* word, detail::Same<T> operand, int pe) const {            \
    return fetching(op, word, operand, pe);                                          \
  }                                                                                  \
  template <class T>                                                                 \
  void fetch##_nbi(T* fetched, T* word, detail::Same<T> operand, int pe) const {     \
    check(gshmem_atomic_nbi(handle(), type_of<T>, op, word, &operand, fetched, pe)); \
  }
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_SET, atomic_set, atomic_swap)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_ADD, atomic_add, atomic_fetch_add)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_AND, atomic_and, atomic_fetch_and)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_OR, atomic_or, atomic_fetch_or)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_XOR, atomic_xor, atomic_fetch_xor)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_MIN, atomic_min, atomic_fetch_min)
  GSHMEM_ATOMIC_FORMS(GSHMEM_ATOMIC_MAX, atomic_max, atomic_fetch_max)
#undef GSHMEM_ATOMIC_FORMS

  /// Returns the old value.
  template <class T>
  T compare_swap(T* word, detail::Same<T> expected, detail::Same<T> desired, int pe) const {
    T fetched{};
    check(gshmem_compare_swap(handle(), type_of<T>, word, &expected, &desired, &fetched, pe));
    return fetched;
  }
  template <class T>
  void compare_swap_nbi(T* fetched, T* word, detail::Same<T> expected, detail::Same<T> desired,
                        int pe) const {
    check(gshmem_compare_swap_nbi(handle(), type_of<T>, word, &expected, &desired, fetched, pe));
  }

  // Waits and tests.

  template <class T>
  void wait(const T* word, Cmp cmp, detail::Same<T> value) const {
    check(gshmem_wait(handle(), type_of<T>, word, detail::to_c(cmp), &value));
  }
  template <class T>
  [[nodiscard]] bool test(const T* word, Cmp cmp, detail::Same<T> value) const {
    return detail::result_of<int>(gshmem_test, handle(), type_of<T>, word, detail::to_c(cmp),
                                  &value) != 0;
  }
  template <class T>
  void wait_all(const WaitSet<T>& set) const {
    watch(gshmem_wait_all, set);
  }
  template <class T>
  [[nodiscard]] bool test_all(const WaitSet<T>& set) const {
    int met = 0;
    watch(gshmem_test_all, set, &met);
    return met != 0;
  }
  template <class T>
  std::optional<size_t> wait_any(const WaitSet<T>& set) const {
    return watch_any(gshmem_wait_any, set);
  }
  template <class T>
  [[nodiscard]] std::optional<size_t> test_any(const WaitSet<T>& set) const {
    return watch_any(gshmem_test_any, set);
  }
  template <class T>
  std::vector<size_t> wait_some(const WaitSet<T>& set) const {
    return watch_some(gshmem_wait_some, set);
  }
  template <class T>
  [[nodiscard]] std::vector<size_t> test_some(const WaitSet<T>& set) const {
    return watch_some(gshmem_test_some, set);
  }

  // The other stream calls.

  void signal_on_stream(uint64_t* word, uint64_t value, Signal op, int pe, StreamRef stream) const {
    check(gshmem_signal_on_stream(handle(), word, value, detail::to_c(op), pe, stream));
  }
  void signal_wait_on_stream(const uint64_t* word, Cmp cmp, uint64_t value,
                             StreamRef stream) const {
    check(gshmem_signal_wait_on_stream(handle(), word, detail::to_c(cmp), value, stream));
  }
  void quiet_on_stream(StreamRef stream) const { check(gshmem_quiet_on_stream(handle(), stream)); }

 private:
  template <class Function, class T, class... Rest>
  void copy(Function function, T* dest, const T* source, size_t count, Rest... rest) const {
    check(function(handle(), dest, source, detail::in_bytes<T>(count), rest...));
  }
  template <class Function, class T, class... Rest>
  void copy_strided(Function function, T* dest, ptrdiff_t dest_stride, const T* source,
                    ptrdiff_t source_stride, size_t block, Rest... rest) const {
    check(function(handle(), dest, detail::in_bytes<T>(dest_stride), source,
                   detail::in_bytes<T>(source_stride), detail::in_bytes<T>(block), rest...));
  }
  template <class T>
  T fetching(gshmem_atomic_op_t op, T* word, T operand, int pe) const {
    T fetched{};
    check(gshmem_atomic(handle(), type_of<T>, op, word, &operand, &fetched, pe));
    return fetched;
  }
  template <class Function, class T, class... Results>
  void watch(Function function, const WaitSet<T>& set, Results... results) const {
    check(function(handle(), type_of<T>, set.words, set.count, set.skip, detail::to_c(set.cmp),
                   set.values ? set.values : &set.value, set.values ? set.count : 1, results...));
  }
  template <class Function, class T>
  std::optional<size_t> watch_any(Function function, const WaitSet<T>& set) const {
    size_t index = GSHMEM_NO_INDEX;
    watch(function, set, &index);
    return index == GSHMEM_NO_INDEX ? std::nullopt : std::optional(index);
  }
  template <class Function, class T>
  std::vector<size_t> watch_some(Function function, const WaitSet<T>& set) const {
    std::vector<size_t> indices(set.count);
    size_t n_met = 0;
    watch(function, set, indices.data(), &n_met);
    indices.resize(n_met);
    return indices;
  }
};

/// A lock on a symmetric word, for std::scoped_lock and the like.
class Lock {
 public:
  Lock(Context context, uint64_t* word) : context_(std::move(context)), word_(word) {}

  void lock() { check(gshmem_lock(context_, word_)); }
  [[nodiscard]] bool try_lock() {
    return detail::result_of<int>(gshmem_try_lock, context_.handle(), word_) != 0;
  }
  /// Destructors call it, so it does not throw. The next call reports a job that has failed.
  void unlock() noexcept { gshmem_unlock(context_, word_); }

 private:
  Context context_;
  uint64_t* word_;
};

}  // namespace gshmem
