// SPDX-License-Identifier: MIT
// DeviceContext's waits and tests.
#pragma once

#include <gshmem/device.hpp>
#include <gshmem/device/fabric.hpp>

namespace gshmem {
namespace detail {

template <class T>
GSHMEM_DEVICE bool check_words(const Handle& handle, const T* words, size_t count) {
  return count == 0 || (check_access(handle, words, count * sizeof(T), handle.my_pe, sizeof(T)) &&
                        check_coherent(handle, words));
}

template <class T>
GSHMEM_DEVICE bool is_skipped(const WaitSet<T>& set, size_t i) {
  return set.skip != nullptr && set.skip[i] != 0;
}

template <class T>
GSHMEM_DEVICE bool is_met(const WaitSet<T>& set, size_t i) {
  return holds(observe(set.words + i), set.cmp, set.values != nullptr ? set.values[i] : set.value);
}

template <class T>
GSHMEM_DEVICE AwaitedWord awaited_word(const WaitSet<T>& set, size_t i) {
  return awaited_word<T>(set.words + i, set.cmp, set.values != nullptr ? set.values[i] : set.value,
                         observe(set.words + i));
}

// Each thread applies `passes` to its share of the words.
template <class Group, class T, class Passes>
GSHMEM_DEVICE bool each_word(const Handle& handle, Group group, const WaitSet<T>& set,
                             Passes passes) {
  group.sync();
  bool passed = check_words(handle, set.words, set.count);
  for (size_t i = group.rank(); i < set.count && passed; i += group.size()) {
    passed = is_skipped(set, i) || passes(i);
  }
  return group.all(passed);
}

// One thread hands `found(n, index)` up to `most` words that meet the condition, and returns how
// many. With `waiting`, it looks again until there is one.
template <class T, class Found>
GSHMEM_DEVICE size_t find_words(const Handle& handle, const WaitSet<T>& set, bool waiting,
                                size_t most, Found found) {
  size_t n = 0;
  if (!check_words(handle, set.words, set.count)) return n;
  const auto look = [&] {
    bool empty = true;
    for (size_t i = 0; i < set.count && n < most; ++i) {
      if (is_skipped(set, i)) continue;
      empty = false;
      if (is_met(set, i)) found(n++, i);
    }
    return n != 0 || empty || !waiting;
  };
  spin(handle, look, [&] {
    size_t i = 0;
    while (i + 1 < set.count && is_skipped(set, i)) ++i;
    return awaited_word(set, i);
  });
  return n;
}

template <class Group, class T>
GSHMEM_DEVICE size_t find_any(const Handle& handle, Group group, const WaitSet<T>& set,
                              bool waiting) {
  group.sync();
  return once(group, [&] {
    size_t index = GSHMEM_NO_INDEX;
    find_words(handle, set, waiting, 1, [&](size_t, size_t i) { index = i; });
    return index;
  });
}

template <class Group, class T>
GSHMEM_DEVICE size_t find_some(const Handle& handle, Group group, const WaitSet<T>& set,
                               bool waiting, size_t* indices) {
  group.sync();
  return once(group, [&] {
    return find_words(handle, set, waiting, set.count, [&](size_t n, size_t i) { indices[n] = i; });
  });
}

}  // namespace detail

template <class Group, class T>
GSHMEM_DEVICE bool DeviceContext::wait(Group group, const T* word, Cmp cmp, Same<T> value,
                                       Same<T>* seen) const {
  T current{};
  if (!detail::check_words(handle_, word, 1)) return false;
  const auto look = [&] {
    current = detail::observe(detail::in_global_memory(word));
    return detail::holds(current, cmp, value);
  };
  const bool met = detail::spin(&handle_.memory->state, group, group.rank() == 0, look, [&] {
    return detail::awaited_word<T>(word, cmp, value, detail::observe(word));
  });
  if (seen != nullptr) *seen = detail::once(group, [&] { return current; });
  return met;
}

template <class Group, class T>
GSHMEM_DEVICE bool DeviceContext::test(Group group, const T* word, Cmp cmp, Same<T> value) const {
  return test_all(group, WaitSet<T>{word, 1, cmp, value});
}

template <class Group>
GSHMEM_DEVICE uint64_t DeviceContext::signal_fetch(Group group, const uint64_t* signal) const {
  return detail::once(group, [&]() -> uint64_t {
    return detail::check_words(handle_, signal, 1) ? detail::observe(signal) : 0;
  });
}

template <class Group, class T>
GSHMEM_DEVICE bool DeviceContext::wait_all(Group group, const WaitSet<T>& set) const {
  return detail::each_word(handle_, group, set, [&](size_t i) {
    return detail::spin(
        handle_, [&] { return detail::is_met(set, i); },
        [&] { return detail::awaited_word(set, i); });
  });
}

template <class Group, class T>
GSHMEM_DEVICE bool DeviceContext::test_all(Group group, const WaitSet<T>& set) const {
  return detail::each_word(handle_, group, set, [&](size_t i) { return detail::is_met(set, i); });
}

template <class Group, class T>
GSHMEM_DEVICE size_t DeviceContext::wait_any(Group group, const WaitSet<T>& set) const {
  return detail::find_any(handle_, group, set, true);
}

template <class Group, class T>
GSHMEM_DEVICE size_t DeviceContext::test_any(Group group, const WaitSet<T>& set) const {
  return detail::find_any(handle_, group, set, false);
}

template <class Group, class T>
GSHMEM_DEVICE size_t DeviceContext::wait_some(Group group, const WaitSet<T>& set,
                                              size_t* indices) const {
  return detail::find_some(handle_, group, set, true, indices);
}

template <class Group, class T>
GSHMEM_DEVICE size_t DeviceContext::test_some(Group group, const WaitSet<T>& set,
                                              size_t* indices) const {
  return detail::find_some(handle_, group, set, false, indices);
}

}  // namespace gshmem
