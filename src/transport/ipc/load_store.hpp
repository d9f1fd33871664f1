// Operations on memory that the CPU can load and store.
#pragma once

#include <atomic>
#include <bit>
#include <cstring>

#include "gpu/tasks.hpp"

namespace gshmem::impl {

using detail::Shape;

// ThreadSanitizer does not model fences. The accesses below carry enough order for it.
inline void cpu_fence([[maybe_unused]] std::memory_order order) {
#if !defined(__SANITIZE_THREAD__)
  std::atomic_thread_fence(order);
#endif
}

template <class Word>
void copy_word(void* dest, const void* source) {
  Word word;
  std::memcpy(&word, source, sizeof word);
#if defined(__SANITIZE_THREAD__)  // it does not know that the copy below is one store
  if (reinterpret_cast<uintptr_t>(dest) % sizeof word == 0)
    return __atomic_store_n(static_cast<Word*>(dest), word, __ATOMIC_RELEASE);
#endif
  std::memcpy(dest, &word, sizeof word);
}

// A single word is moved whole, since another PE may be waiting on it.
inline void cpu_copy(void* dest, const void* source, size_t bytes) {
  if (bytes == 8) return copy_word<uint64_t>(dest, source);
  if (bytes == 4) return copy_word<uint32_t>(dest, source);
  std::memmove(dest, source, bytes);
}

void cpu_copy_blocks(void* dest, const void* source, const Shape& shape);

inline void cpu_copy(void* dest, const void* source, const Shape& shape) {
  if (shape.contiguous()) return cpu_copy(dest, source, shape.bytes());
  cpu_copy_blocks(dest, source, shape);
}

// Applies a sum, a minimum or a maximum to a word of any size, and returns its old bits.
template <class Word>
__attribute__((always_inline)) inline Word cpu_combine(void* address, const WordUpdate& update) {
  using Wide = detail::Unsigned<sizeof(Word) == 8 ? 8 : 4>;
  const std::atomic_ref word(*static_cast<Word*>(address));
  if (update.is_integer_add()) return word.fetch_add(static_cast<Word>(update.operand));
  Word old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, static_cast<Word>(detail::combined<Wide>(old, update)))) {
  }
  return old;
}

// The rarer atomics, which would swell every caller of cpu_atomic().
uint64_t cpu_combine(void* word, const WordUpdate& update);

template <class Word>
uint64_t cpu_update(void* address, const WordUpdate& update, bool wanted) {
  const std::atomic_ref word(*static_cast<Word*>(address));
  const auto operand = static_cast<Word>(update.operand);
  switch (update.op) {
    case Atomic::fetch: return word.load(std::memory_order_acquire);
    case Atomic::set:
      if (update.conditional) {
        auto old = static_cast<Word>(update.expected);
        word.compare_exchange_strong(old, operand);
        return old;
      }
      if (wanted) return word.exchange(operand);
      word.store(operand, std::memory_order_release);
      return 0;
    case Atomic::bit_and: return word.fetch_and(operand);
    case Atomic::bit_or: return word.fetch_or(operand);
    case Atomic::bit_xor: return word.fetch_xor(operand);
    default:
      return update.is_integer_add() ? word.fetch_add(operand) : cpu_combine(address, update);
  }
}

// Releases what came before it, and acquires what it fetches.
inline uint64_t cpu_atomic(void* word, const WordUpdate& update, bool wanted) {
  if (update.bytes == 8) return cpu_update<uint64_t>(word, update, wanted);
  return update.bytes == 4 ? cpu_update<uint32_t>(word, update, wanted) : cpu_combine(word, update);
}

// Gives the caller of an atomic the old value in the word's size, if it has a place for it.
inline void store_fetched(void* fetched, uint64_t old, const WordUpdate& update) {
  if (fetched == nullptr) return;
  const auto half = static_cast<uint32_t>(old);
  update.bytes == 8 ? copy_word<uint64_t>(fetched, &old) : copy_word<uint32_t>(fetched, &half);
}

}  // namespace gshmem::impl
