// The deprecated collectives of active sets. Only the members call them, and a gshmem team is made
// by all PEs of its parent. So the set of all PEs uses the world team, and any other set meets on
// its pSync array and reads its members' buffers.
#include <algorithm>

#include "openshmem/routine.hpp"
#include "openshmem/segments.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

using Fold = void (*)(void* sums, const void* terms, size_t count, gshmem_reduce_op_t op);

// As gshmem combines: integers wrap around, and a NaN is both minimum and maximum.
template <class T>
T combine(T a, T b, gshmem_reduce_op_t op) {
  if constexpr (std::is_arithmetic_v<T>) {
    // NOLINTNEXTLINE(misc-redundant-expression): true of a NaN
    const bool keeps = a != a || (op == GSHMEM_OP_MIN ? a <= b : a >= b);
    if (op == GSHMEM_OP_MIN || op == GSHMEM_OP_MAX) return keeps ? a : b;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case GSHMEM_OP_SUM: (void)__builtin_add_overflow(a, b, &a); return a;
      case GSHMEM_OP_PROD: (void)__builtin_mul_overflow(a, b, &a); return a;
      case GSHMEM_OP_AND: return a & b;
      case GSHMEM_OP_OR: return a | b;
      default: return a ^ b;
    }
  } else {
    return op == GSHMEM_OP_SUM ? a + b : a * b;
  }
}

template <class T>
void fold(void* sums, const void* terms, size_t count, gshmem_reduce_op_t op) {
  for (size_t i = 0; i < count; ++i) {
    T& sum = static_cast<T*>(sums)[i];
    sum = combine(sum, static_cast<const T*>(terms)[i], op);
  }
}

char* advance(const void* address, size_t bytes) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

class ActiveSet {
 public:
  __attribute__((noinline)) ActiveSet(GSHMEM_OSH_SET, long* pSync)
      : start_(PE_start), log_stride_(logPE_stride), size_(PE_size), words_(pSync) {
    if (state.job == nullptr) die_of_last_error();
    if (size_ == 1 && log_stride_ >= 0) log_stride_ = 0;
    if (start_ < 0 || size_ < 1 || log_stride_ < 0 || log_stride_ > 30 ||
        start_ + (int64_t{size_ - 1} << log_stride_) >= state.n_pes) {
      die("PE_start %d, logPE_stride %d and PE_size %d are no active set of %d PEs", start_,
          log_stride_, size_, state.n_pes);
    }
    me_ = (state.my_pe - start_) >> log_stride_;
    if (me_ < 0 || me_ >= size_ || pe_of(me_) != state.my_pe) {
      die("PE %d is not in the active set of PE_start %d, logPE_stride %d and PE_size %d",
          state.my_pe, start_, log_stride_, size_);
    }
    // Threads may run several collectives at once on one set, but not on one team.
    if (size_ == state.n_pes && !state.threads_requested) team_ = state.world;
  }

  // A dissemination barrier with a counter for each round. A member takes away what it was given,
  // so the array ends as it began, and can hold the next barrier's counts meanwhile.
  void sync() const {
    if (team_ != nullptr) return check(gshmem_sync(team_));
    pshmem_fence();
    long* word = words_;
    for (int64_t distance = 1; distance < size_; distance *= 2, ++word) {
      pshmem_long_atomic_inc(word, pe_of((me_ + distance) % size_));
      pshmem_long_wait_until(word, SHMEM_CMP_NE, SHMEM_SYNC_VALUE);
      pshmem_long_atomic_fetch_add(word, -1, state.my_pe);
    }
  }

  void barrier() const {
    pshmem_quiet();
    sync();
  }

  // Unlike a team's broadcast, this leaves the root's destination alone.
  void broadcast(void* dest, const void* source, size_t bytes, int root) const {
    if (root < 0 || root >= size_) die("PE_root is %d, but PE_size is %d", root, size_);
    if (bytes == 0) return sync();
    // The root lends its source as a destination, which a constant cannot be.
    if (team_ != nullptr && !state.all_share_memory && !is_constant(source, bytes)) {
      void* target = me_ == root ? const_cast<void*>(source) : dest;
      return check(gshmem_broadcast(team_, target, source, bytes, root));
    }
    // The root writes the head of a large block, so that it copies as much as each of the others.
    const size_t head = bytes < (32 << 10) ? 0 : bytes / size_ / 64 * 64;
    sync();
    if (me_ != root) {
      pshmem_getmem(advance(dest, head), advance(source, head), bytes - head, pe_of(root));
    } else if (head != 0) {
      for (int member = 0; member < size_; ++member) {
        if (member != root) pshmem_putmem(dest, source, head, pe_of(member));
      }
      pshmem_quiet();
    }
    sync();
  }

  void collect(void* dest, const void* source, size_t bytes) const {
    if (team_ != nullptr) {
      return check(gshmem_collectv(team_, dest, SIZE_MAX, source, bytes, nullptr));
    }
    long& published = words_[SHMEM_SYNC_SIZE - 1];
    published = static_cast<long>(bytes);
    sync();
    // Each member writes its own block, since one that has none may not know the others' source.
    for (int member = 0; member < me_; ++member) {
      dest = advance(dest, pshmem_long_g(&published, pe_of(member)));
    }
    for (int i = 0; i < size_; ++i)
      pshmem_putmem_nbi(dest, source, bytes, pe_of((me_ + i) % size_));
    barrier();
    published = SHMEM_SYNC_VALUE;
  }

  void fcollect(void* dest, const void* source, size_t bytes) const {
    if (team_ != nullptr) return check(gshmem_collect(team_, dest, source, bytes));
    read_members([&](int member) {
      pshmem_getmem_nbi(advance(dest, member * bytes), source, bytes, pe_of(member));
    });
  }

  void alltoall(void* dest, const void* source, size_t bytes) const {
    if (team_ != nullptr) return check(gshmem_alltoall(team_, dest, source, bytes));
    read_members([&](int member) {
      pshmem_getmem_nbi(advance(dest, member * bytes), advance(source, me_ * bytes), bytes,
                        pe_of(member));
    });
  }

  void alltoalls(GSHMEM_OSH_STRIDES(void), size_t nelems, size_t size) const {
    if (dst < 1 || sst < 1) die("the strides are %td and %td; they must be at least 1", dst, sst);
    dst = stride_of(dst, size);
    sst = stride_of(sst, size);
    if (team_ != nullptr) {
      return check(gshmem_alltoall_strided(team_, dest, dst, source, sst, size, nelems));
    }
    read_members([&](int member) {
      pshmem_ibget8(advance(dest, member * nelems * dst), advance(source, me_ * nelems * sst), dst,
                    sst, size, nelems, pe_of(member));
    });
  }

  // Each member combines every size_-th slice and writes it to all, which also works in place.
  __attribute__((noinline)) void reduce(void* dest, const void* source, int count, size_t size,
                                        gshmem_type_t type, gshmem_reduce_op_t op,
                                        Fold fold_slice) const {
    if (count < 0) die("nreduce is %d", count);
    if (team_ != nullptr) return check(gshmem_reduce(team_, dest, source, count, type, op));
    constexpr size_t slice = 8192;
    alignas(64) char sums[slice];
    alignas(64) char terms[slice];
    sync();
    for (size_t at = me_ * slice; at < count * size; at += size_ * slice) {
      const size_t bytes = std::min(slice, count * size - at);
      pshmem_getmem(sums, advance(source, at), bytes, pe_of(0));
      for (int member = 1; member < size_; ++member) {
        pshmem_getmem(terms, advance(source, at), bytes, pe_of(member));
        fold_slice(sums, terms, bytes / size, op);
      }
      for (int member = 0; member < size_; ++member) {
        pshmem_putmem(advance(dest, at), sums, bytes, pe_of(member));
      }
    }
    barrier();
  }

 private:
  [[nodiscard]] int pe_of(int64_t member) const {
    return start_ + static_cast<int>(member << log_stride_);
  }

  // Each starts with itself, so that they do not all read one PE at once.
  template <class Read>
  void read_members(Read read) const {
    sync();
    for (int i = 0; i < size_; ++i) read((me_ + i) % size_);
    barrier();
  }

  int start_;
  int log_stride_;
  int size_;
  int me_ = 0;
  long* words_;
  gshmem_team_t team_ = nullptr;
};

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define THE_SET ActiveSet(PE_start, logPE_stride, PE_size, pSync)
#define GATHER(name, S)                                                                 \
  ROUTINE(void, shmem_##name##S, GSHMEM_OSH_COPY(void), GSHMEM_OSH_SET, long* pSync) {  \
    THE_SET.name(dest, source, bytes_of(nelems, S / 8));                                \
  }
#define COPIES(unused, S)                                                                    \
  GATHER(collect, S) GATHER(fcollect, S) GATHER(alltoall, S)                                 \
  ROUTINE(void, shmem_broadcast##S, GSHMEM_OSH_COPY(void), int PE_root, GSHMEM_OSH_SET,      \
          long* pSync) {                                                                     \
    THE_SET.broadcast(dest, source, bytes_of(nelems, S / 8), PE_root);                       \
  }                                                                                          \
  ROUTINE(void, shmem_alltoalls##S, GSHMEM_OSH_STRIDES(void), size_t nelems, GSHMEM_OSH_SET, \
          long* pSync) {                                                                     \
    THE_SET.alltoalls(dest, source, dst, sst, nelems, S / 8);                                \
  }
#define REDUCE(T, name, OP)                                                                  \
  ROUTINE(void, shmem##name##_to_all, GSHMEM_OSH_TO_ALL(T)) {                                \
    (void)pWrk;                                                                              \
    THE_SET.reduce(dest, source, nreduce, sizeof(T), type_of<T>(), GSHMEM_OP_##OP, fold<T>); \
  }
#define BITWISE(unused, T, N) REDUCE(T, N##_and, AND) REDUCE(T, N##_or, OR) REDUCE(T, N##_xor, XOR)
#define EXTREMES(unused, T, N) REDUCE(T, N##_max, MAX) REDUCE(T, N##_min, MIN)
#define ARITHMETIC(unused, T, N) REDUCE(T, N##_sum, SUM) REDUCE(T, N##_prod, PROD)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

GSHMEM_OSH_OLD_SIZES(COPIES, )
GSHMEM_OSH_OLD_INTEGER(BITWISE, )
GSHMEM_OSH_OLD_MAX(EXTREMES, )
GSHMEM_OSH_OLD_SUM(ARITHMETIC, )

ROUTINE(void, shmem_barrier, GSHMEM_OSH_SET, long* pSync) { THE_SET.barrier(); }
ROUTINE(void, shmem_sync, GSHMEM_OSH_SET, long* pSync) { THE_SET.sync(); }
