// SPDX-License-Identifier: MIT
// Atomic updates of a word that the caller can address.
#pragma once

#include <gshmem/device/vendor.hpp>

namespace gshmem::detail {

template <class Word, class Next>
GSHMEM_DEVICE Word update_by_compare_exchange(Word* word, Next next) {
  Word old = load<Order::relaxed>(word);
  for (Word seen; (seen = compare_exchange(word, old, next(old))) != old;) old = seen;
  return old;
}

// Applies `op` to a word that holds a T, and returns its old bits.
template <class T, class Word>
GSHMEM_DEVICE Word update(Word* word, Atomic op, Word operand) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomics take 32 or 64 bits");
  if (op == Atomic::fetch) return load<Order::relaxed>(word);
  if (op == Atomic::set) return exchange(word, operand);
  if constexpr (std::is_floating_point_v<T>) {
    return update_by_compare_exchange(
        word, [&](Word old) { return bit_cast<Word>(bit_cast<T>(old) + bit_cast<T>(operand)); });
  } else if (op == Atomic::add) {
    return fetch_add<Order::relaxed>(word, operand);
  } else if constexpr (has_bitwise_atomics) {
    return fetch_bitwise(word, op, operand);
  } else {
    return update_by_compare_exchange(word, [&](Word old) {
      if (op == Atomic::bit_and) return old & operand;
      return op == Atomic::bit_or ? old | operand : old ^ operand;
    });
  }
}

// What an atomic does to a word. Values are bits, in the low half for a word of 32.
struct WordUpdate {
  Atomic op = Atomic::fetch;
  uint8_t bytes = 8;
  bool floating = false;
  bool conditional = false;  // a set that happens only if the word has the expected bits
  uint64_t operand = 0;
  uint64_t expected = 0;
};

// Each branch stores its own result. Branches that join again would take convergence barriers, of
// which a kernel and all that it calls have so few that a loop around `p` would spill its own.
template <class Word, class Real>
GSHMEM_DEVICE void apply_update_as(Word* word, const WordUpdate& change, uint64_t* old) {
  const auto operand = static_cast<Word>(change.operand);
  const auto finish = [&](uint64_t bits) { store<Order::relaxed>(old, bits); };
  const auto run = [&](Atomic op) { finish(update<Word>(word, op, operand)); };
  if (change.conditional) {
    return finish(compare_exchange(word, static_cast<Word>(change.expected), operand));
  }
  switch (change.op) {
    case Atomic::fetch: return run(Atomic::fetch);
    case Atomic::set: return run(Atomic::set);
    case Atomic::bit_and: return run(Atomic::bit_and);
    case Atomic::bit_or: return run(Atomic::bit_or);
    case Atomic::bit_xor: return run(Atomic::bit_xor);
    case Atomic::add: break;
  }
  if (!change.floating) return run(Atomic::add);
  finish(update<Real>(word, Atomic::add, operand));
}

// The word's old bits go to `old`, in global memory.
GSHMEM_DEVICE void apply_update(void* word, const WordUpdate& change, uint64_t* old) {
  if (change.bytes == 4) {
    return apply_update_as<uint32_t, float>(static_cast<uint32_t*>(word), change, old);
  }
  apply_update_as<uint64_t, double>(static_cast<uint64_t*>(word), change, old);
}

}  // namespace gshmem::detail
