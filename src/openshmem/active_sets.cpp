// The deprecated collectives of active sets. Only the members call them, and a gshmem team is made
// by all PEs of its parent. So the set of all PEs uses the world team. Any other synchronizes
// through its pSync array, and moves the data with puts and gets.
#include <algorithm>
#include <gshmem/detail/arithmetic.hpp>

#include "compat/active_set.hpp"
#include "compat/segments.hpp"
#include "openshmem/routine.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

using Fold = void (*)(void* sums, const void* terms, size_t count);

template <gshmem_reduce_op_t op, class Element>
void fold(void* sums, const void* terms, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    Element& sum = static_cast<Element*>(sums)[i];
    sum = gshmem::detail::apply<static_cast<gshmem::Op>(op)>(sum,
                                                             static_cast<const Element*>(terms)[i]);
  }
}

// Unlike pointer arithmetic, this is defined for the NULL of a member that has no data.
char* advance(const void* address, size_t bytes) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

class SetCollectives : ActiveSet {
 public:
  __attribute__((noinline)) SetCollectives(GSHMEM_OSH_SET, long* pSync)
      : ActiveSet(PE_start, logPE_stride, PE_size), words_(pSync) {
    // Threads may run several collectives at once on one set, but not on one team.
    if (size() == session.n_pes && !state.threads_requested) team_ = session.world;
  }

  // A dissemination barrier with a counter for each round. A member subtracts what it was sent,
  // so the array ends as it began, and can hold the next barrier's counts meanwhile.
  void sync() const {
    if (team_ != nullptr) return check(gshmem_sync(team_));
    pshmem_fence();
    long* word = words_;
    for (int64_t distance = 1; distance < size(); distance *= 2, ++word) {
      pshmem_long_atomic_inc(word, pe_of((me() + distance) % size()));
      pshmem_long_wait_until(word, SHMEM_CMP_NE, SHMEM_SYNC_VALUE);
      pshmem_long_atomic_fetch_add(word, -1, session.my_pe);
    }
  }

  void barrier() const {
    pshmem_quiet();
    sync();
  }

  // Unlike a team's broadcast, this does not write the root's destination.
  void broadcast(void* dest, const void* source, size_t bytes, int root) const {
    check_root(root);
    if (bytes == 0) return sync();
    // The root passes its source as the destination too, which a constant cannot be.
    if (team_ != nullptr && !session.all_share_memory && !is_constant(source, bytes)) {
      void* target = me() == root ? const_cast<void*>(source) : dest;
      return check(gshmem_broadcast(team_, target, source, bytes, root));
    }
    // The root writes the head of a large block, so that it copies as much as each of the others.
    const size_t head = bytes < (32 << 10) ? 0 : bytes / size() / 64 * 64;
    sync();
    if (me() != root) {
      pshmem_getmem(advance(dest, head), advance(source, head), bytes - head, pe_of(root));
    } else if (head != 0) {
      for (int member = 0; member < size(); ++member) {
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
    for (int member = 0; member < me(); ++member) {
      dest = advance(dest, pshmem_long_g(&published, pe_of(member)));
    }
    for (int i = 0; i < size(); ++i)
      pshmem_putmem_nbi(dest, source, bytes, pe_of((me() + i) % size()));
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
      pshmem_getmem_nbi(advance(dest, member * bytes), advance(source, me() * bytes), bytes,
                        pe_of(member));
    });
  }

  void alltoalls(GSHMEM_OSH_STRIDES(void), size_t nelems, size_t width) const {
    if (dst < 1 || sst < 1) die("the strides are %td and %td; they must be at least 1", dst, sst);
    dst = stride_of(dst, width);
    sst = stride_of(sst, width);
    if (team_ != nullptr) {
      return check(gshmem_alltoall_strided(team_, dest, dst, source, sst, width, nelems));
    }
    read_members([&](int member) {
      pshmem_ibget8(advance(dest, member * nelems * dst), advance(source, me() * nelems * sst), dst,
                    sst, width, nelems, pe_of(member));
    });
  }

  // Each member combines every n-th slice and writes it to all, which also works in place.
  __attribute__((noinline)) void reduce(void* dest, const void* source, int count, size_t width,
                                        gshmem_type_t type, gshmem_reduce_op_t op,
                                        Fold fold_slice) const {
    if (count < 0) die("nreduce is %d", count);
    if (team_ != nullptr) return check(gshmem_reduce(team_, dest, source, count, type, op));
    constexpr size_t slice = 8192;
    alignas(64) char sums[slice];
    alignas(64) char terms[slice];
    sync();
    for (size_t at = me() * slice; at < count * width; at += size() * slice) {
      const size_t bytes = std::min(slice, count * width - at);
      pshmem_getmem(sums, advance(source, at), bytes, pe_of(0));
      for (int member = 1; member < size(); ++member) {
        pshmem_getmem(terms, advance(source, at), bytes, pe_of(member));
        fold_slice(sums, terms, bytes / width);
      }
      for (int member = 0; member < size(); ++member) {
        pshmem_putmem(advance(dest, at), sums, bytes, pe_of(member));
      }
    }
    barrier();
  }

 private:
  // Each starts with itself, so that they do not all read one PE at once.
  template <class Read>
  void read_members(Read read) const {
    sync();
    for (int i = 0; i < size(); ++i) read((me() + i) % size());
    barrier();
  }

  long* words_;
  gshmem_team_t team_ = nullptr;
};

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define THE_SET SetCollectives(PE_start, logPE_stride, PE_size, pSync)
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
    THE_SET.reduce(dest, source, nreduce, sizeof(T), type_of<T>, GSHMEM_OP_##OP,           \
                   fold<GSHMEM_OP_##OP, gshmem::detail::Storage<T>>);                        \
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
