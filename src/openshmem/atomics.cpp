// Atomics, signals and locks.
#include "openshmem/routine.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

// No atomic of OpenSHMEM computes with a float, so only the size of a type matters.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
Bits<T> bits_of(T value) {
  return __builtin_bit_cast(Bits<T>, value);
}

// A network card's atomics need not agree with the processor's. Unless they are sure to, gshmem
// decides.
template <class Word>
__attribute__((always_inline)) inline bool reach_word(const Context& context, const void* word,
                                                      int pe, Word*& remote) {
  void* address = nullptr;
  const bool reached = __atomic_load_n(&state.has_cpu_atomics, __ATOMIC_RELAXED) &&
                       reinterpret_cast<uintptr_t>(word) % sizeof(Word) == 0 &&
                       reach(context, word, sizeof(Word), pe, address);
  remote = static_cast<Word*>(address);
  return reached;
}

template <gshmem_atomic_op_t op, class Word>
Word apply(Word* word, Word value) {
  switch (op) {
    case GSHMEM_ATOMIC_FETCH: return __atomic_load_n(word, __ATOMIC_ACQUIRE);
    case GSHMEM_ATOMIC_SET: return __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);
    case GSHMEM_ATOMIC_ADD: return __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST);
    case GSHMEM_ATOMIC_AND: return __atomic_fetch_and(word, value, __ATOMIC_SEQ_CST);
    case GSHMEM_ATOMIC_OR: return __atomic_fetch_or(word, value, __ATOMIC_SEQ_CST);
    default: return __atomic_fetch_xor(word, value, __ATOMIC_SEQ_CST);
  }
}

template <auto call, class Word>
__attribute__((noinline)) void send(const void* word, Word value, int pe, const Context& context,
                                    gshmem_atomic_op_t op, void* old) {
  check(call(context.handle, type_of<Word>, op, const_cast<void*>(word), &value, old, pe));
}

template <class Word>
__attribute__((noinline)) Word send_and_wait(const void* word, Word value, int pe,
                                             const Context& context, gshmem_atomic_op_t op) {
  Word old = 0;
  send<gshmem_atomic>(word, value, pe, context, op, &old);
  return old;
}

template <gshmem_atomic_op_t op, class Word>
__attribute__((noinline)) void update(void* word, Word value, int pe, const Context& context) {
  Word* remote = nullptr;
  if (!reach_word(context, word, pe, remote)) {
    return send<gshmem_atomic>(word, value, pe, context, op, nullptr);
  }
  if (op == GSHMEM_ATOMIC_SET) return __atomic_store_n(remote, value, __ATOMIC_RELEASE);
  apply<op>(remote, value);
}

template <gshmem_atomic_op_t op, class Word>
__attribute__((always_inline)) inline Word exchange(const void* word, Word value, int pe,
                                                    const Context& context) {
  Word* remote = nullptr;
  if (!reach_word(context, word, pe, remote)) return send_and_wait(word, value, pe, context, op);
  return apply<op>(remote, value);
}

template <gshmem_atomic_op_t op, class Word>
__attribute__((noinline)) void start_exchange(void* old, const void* word, Word value, int pe,
                                              const Context& context) {
  if (!session.all_share_memory || old == nullptr) {
    return send<gshmem_atomic_nbi>(word, value, pe, context, op, old);
  }
  value = exchange<op>(word, value, pe, context);
  __builtin_memcpy(old, &value, sizeof value);
}

template <class Word>
__attribute__((noinline)) Word compare_swap(void* word, Word cond, Word value, int pe,
                                            const Context& context) {
  Word old = cond;
  if (Word* remote = nullptr; reach_word(context, word, pe, remote)) {
    __atomic_compare_exchange_n(remote, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  } else {
    check(gshmem_compare_swap(context.handle, type_of<Word>, word, &cond, &value, &old, pe));
  }
  return old;
}

template <class Word>
__attribute__((noinline)) void start_compare_swap(void* old, void* word, Word cond, Word value,
                                                  int pe, const Context& context) {
  if (!session.all_share_memory || old == nullptr) {
    return check(
        gshmem_compare_swap_nbi(context.handle, type_of<Word>, word, &cond, &value, old, pe));
  }
  value = compare_swap(word, cond, value, pe, context);
  __builtin_memcpy(old, &value, sizeof value);
}

uint64_t* word_of(long* lock) {
  static_assert(sizeof *lock == sizeof(uint64_t));
  return reinterpret_cast<uint64_t*>(lock);
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PLAIN(T, name, OP, operand, ...)                                                     \
  BOTH_FORMS(void, name, update<GSHMEM_ATOMIC_##OP>(dest, bits_of<T>(operand), pe, context), \
             __VA_ARGS__)
#define FETCHING(T, name, OP, operand, ...)                                                     \
  BOTH_FORMS(T, name, __builtin_bit_cast(                                                       \
             T, exchange<GSHMEM_ATOMIC_##OP>(dest, bits_of<T>(operand), pe, context)),          \
             __VA_ARGS__)                                                                       \
  BOTH_FORMS(void, name##_nbi,                                                                  \
             start_exchange<GSHMEM_ATOMIC_##OP>(fetch, dest, bits_of<T>(operand), pe, context), \
             T* fetch, __VA_ARGS__)
#define UPDATES(T, N, op, OP)                                    \
  PLAIN(T, N##_atomic##op, OP, value, GSHMEM_OSH_UPDATE(T))      \
  FETCHING(T, N##_atomic_fetch##op, OP, value, GSHMEM_OSH_UPDATE(T))

#define STANDARD(unused, T, N)                                                              \
  UPDATES(T, N, _add, ADD)                                                                  \
  PLAIN(T, N##_atomic_inc, ADD, 1, T* dest, int pe)                                         \
  FETCHING(T, N##_atomic_fetch_inc, ADD, 1, T* dest, int pe)                                \
  BOTH_FORMS(T, N##_atomic_compare_swap,                                                    \
             compare_swap<Bits<T>>(dest, cond, value, pe, context),                         \
             T* dest, T cond, T value, int pe)                                              \
  BOTH_FORMS(void, N##_atomic_compare_swap_nbi,                                             \
             start_compare_swap<Bits<T>>(fetch, dest, cond, value, pe, context),            \
             T* fetch, T* dest, T cond, T value, int pe)
#define EXTENDED(unused, T, N)                                   \
  FETCHING(T, N##_atomic_fetch, FETCH, 0, const T* dest, int pe) \
  PLAIN(T, N##_atomic_set, SET, value, GSHMEM_OSH_UPDATE(T))     \
  FETCHING(T, N##_atomic_swap, SET, value, GSHMEM_OSH_UPDATE(T))
#define BITWISE(unused, T, N) UPDATES(T, N, _and, AND) UPDATES(T, N, _or, OR) UPDATES(T, N, _xor, XOR)

#define OLD_NAME(N, old, name) SECOND_NAME(shmem##N##old, shmem##N##_atomic##name)
#define OLD_STANDARD(unused, T, N)                                                  \
  OLD_NAME(N, _add, _add) OLD_NAME(N, _fadd, _fetch_add) OLD_NAME(N, _inc, _inc)    \
  OLD_NAME(N, _finc, _fetch_inc) OLD_NAME(N, _cswap, _compare_swap)
#define OLD_EXTENDED(unused, T, N) \
  OLD_NAME(N, _fetch, _fetch) OLD_NAME(N, _set, _set) OLD_NAME(N, _swap, _swap)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
GSHMEM_OSH_AMO(STANDARD, )
GSHMEM_OSH_EXTENDED(EXTENDED, )
GSHMEM_OSH_BITWISE(BITWISE, )
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
GSHMEM_OSH_AMO(OLD_STANDARD, )
GSHMEM_OSH_EXTENDED(OLD_EXTENDED, )

BOTH_FORMS(void, _signal_add,
           check(gshmem_signal(context.handle, sig_addr, signal, GSHMEM_SIGNAL_ADD, pe)),
           GSHMEM_OSH_SIGNAL, int pe)
BOTH_FORMS(void, _signal_set,
           check(gshmem_signal(context.handle, sig_addr, signal, GSHMEM_SIGNAL_SET, pe)),
           GSHMEM_OSH_SIGNAL, int pe)
// clang-format on

ROUTINE(uint64_t, shmem_signal_fetch, const uint64_t* sig_addr) {
  uint64_t value = 0;
  check(gshmem_signal_fetch(default_context.handle, sig_addr, &value));
  return value;
}

ROUTINE(void, shmem_set_lock, long* lock) {
  check(gshmem_lock(default_context.handle, word_of(lock)));
}

ROUTINE(int, shmem_test_lock, long* lock) {
  int taken = 0;
  check(gshmem_try_lock(default_context.handle, word_of(lock), &taken));
  return taken != 0 ? 0 : 1;
}

ROUTINE(void, shmem_clear_lock, long* lock) {
  check(gshmem_unlock(default_context.handle, word_of(lock)));
}
