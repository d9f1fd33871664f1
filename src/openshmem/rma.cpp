// Puts, gets and their ordering.
#include <cstring>

#include "compat/segments.hpp"
#include "openshmem/routine.hpp"

using namespace gshmem::openshmem;  // NOLINT(google-build-using-namespace)

namespace {

// A single word is moved whole, since another PE may be waiting on it.
void copy(void* dest, const void* source, size_t bytes) {
  if (bytes == 8) return (void)std::memmove(dest, source, 8);
  if (bytes == 4) return (void)std::memmove(dest, source, 4);
  std::memmove(dest, source, bytes);
}

bool gets_constant(const Context& context, const void* dest, const void* source, size_t bytes,
                   int pe) {
  return dest != nullptr && static_cast<unsigned>(pe) < context.n_pes &&
         is_constant(source, bytes) && runs_same_program(gshmem_ctx_team(context.handle), pe);
}

// All that is not a load or a store stays out of line, which spares those a stack frame.
template <auto call>
__attribute__((noinline)) void transfer(const Context& context, void* dest, const void* source,
                                        size_t bytes, int pe) {
  check(call(context.handle, dest, source, bytes, pe));
}

template <auto call>
__attribute__((noinline)) void fetch(const Context& context, void* dest, const void* source,
                                     size_t bytes, int pe) {
  if (gets_constant(context, dest, source, bytes, pe)) return copy(dest, source, bytes);
  transfer<call>(context, dest, source, bytes, pe);
}

template <auto call>
__attribute__((noinline)) void put(void* dest, const void* source, size_t bytes, int pe,
                                   const Context& context) {
  void* remote = nullptr;
  if (source != nullptr && reach(context, dest, bytes, pe, remote)) [[likely]] {
    return copy(remote, source, bytes);
  }
  transfer<call>(context, dest, source, bytes, pe);
}

template <auto call>
__attribute__((noinline)) void get(void* dest, const void* source, size_t bytes, int pe,
                                   const Context& context) {
  void* remote = nullptr;
  if (dest != nullptr && reach(context, source, bytes, pe, remote)) [[likely]] {
    return copy(dest, remote, bytes);
  }
  fetch<call>(context, dest, source, bytes, pe);
}

template <class T>
__attribute__((noinline, cold)) void send_value(T* dest, T value, int pe, const Context& context) {
  transfer<gshmem_put>(context, dest, &value, sizeof value, pe);
}

template <class T>
__attribute__((noinline, cold)) T fetch_value(const T* source, int pe, const Context& context) {
  T value{};
  fetch<gshmem_get>(context, &value, source, sizeof value, pe);
  return value;
}

template <class T>
__attribute__((always_inline)) inline void put_value(T* dest, T value, int pe,
                                                     const Context& context) {
  void* remote = nullptr;
  if (!reach(context, dest, sizeof value, pe, remote)) return send_value(dest, value, pe, context);
  *static_cast<volatile T*>(remote) = value;
}

template <class T>
__attribute__((always_inline)) inline T get_value(const T* source, int pe, const Context& context) {
  void* remote = nullptr;
  if (!reach(context, source, sizeof(T), pe, remote)) return fetch_value(source, pe, context);
  return *static_cast<const volatile T*>(remote);
}

template <auto call>
__attribute__((noinline)) void put_signal(void* dest, const void* source, size_t bytes,
                                          GSHMEM_OSH_SIGNAL, int op, int pe,
                                          const Context& context) {
  check(call(context.handle, dest, source, bytes, sig_addr, signal,
             static_cast<gshmem_signal_op_t>(op), pe));
}
static_assert(SHMEM_SIGNAL_SET == GSHMEM_SIGNAL_SET && SHMEM_SIGNAL_ADD == GSHMEM_SIGNAL_ADD);

__attribute__((noinline)) void put_blocks(GSHMEM_OSH_STRIDES(void), size_t bsize, size_t nblocks,
                                          int pe, size_t size, const Context& context) {
  check(gshmem_put_strided(context.handle, dest, stride_of(dst, size), source, stride_of(sst, size),
                           bytes_of(bsize, size), nblocks, pe));
}

__attribute__((noinline)) void get_blocks(GSHMEM_OSH_STRIDES(void), size_t bsize, size_t nblocks,
                                          int pe, size_t size, const Context& context) {
  dst = stride_of(dst, size);
  sst = stride_of(sst, size);
  bsize = bytes_of(bsize, size);
  if (!gets_constant(context, dest, source, bsize, pe)) {
    return check(gshmem_get_strided(context.handle, dest, dst, source, sst, bsize, nblocks, pe));
  }
  for (ptrdiff_t i = 0; i != static_cast<ptrdiff_t>(nblocks); ++i) {
    fetch<gshmem_get>(context, static_cast<char*>(dest) + i * dst,
                      static_cast<const char*>(source) + i * sst, bsize, pe);
  }
}

void quiet_pes(const Context& context, const int* pes, size_t count) {
  if (&context == &invalid_context) return;
  for (size_t i = 0; i < count; ++i) check(gshmem_quiet_pe(context.handle, pes[i]));
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CONTIGUOUS(T, N, S, size, mode)                                                          \
  BOTH_FORMS(void, N##_put##S##mode,                                                             \
             put<gshmem_put##mode>(dest, source, bytes_of(nelems, size), pe, context),           \
             GSHMEM_OSH_COPY(T), int pe)                                                         \
  BOTH_FORMS(void, N##_get##S##mode,                                                             \
             get<gshmem_get##mode>(dest, source, bytes_of(nelems, size), pe, context),           \
             GSHMEM_OSH_COPY(T), int pe)                                                         \
  BOTH_FORMS(void, N##_put##S##_signal##mode,                                                    \
             put_signal<gshmem_put_signal##mode>(dest, source, bytes_of(nelems, size), sig_addr, \
                                                 signal, sig_op, pe, context),                   \
             GSHMEM_OSH_COPY(T), GSHMEM_OSH_SIGNAL, int sig_op, int pe)
#define STRIDED(T, N, S, size, way)                                                          \
  BOTH_FORMS(void, N##_i##way##S,                                                            \
             way##_blocks(dest, source, dst, sst, 1, nelems, pe, size, context),             \
             GSHMEM_OSH_STRIDES(T), size_t nelems, int pe)                                   \
  BOTH_FORMS(void, N##_ib##way##S,                                                           \
             way##_blocks(dest, source, dst, sst, bsize, nblocks, pe, size, context),        \
             GSHMEM_OSH_STRIDES(T), size_t bsize, size_t nblocks, int pe)
#define TRANSFERS(T, N, S, size)                              \
  CONTIGUOUS(T, N, S, size, ) CONTIGUOUS(T, N, S, size, _nbi) \
  STRIDED(T, N, S, size, put) STRIDED(T, N, S, size, get)
#define SIZED(unused, S) TRANSFERS(void, , S, S / 8)
#define TYPED(unused, T, N)                                                             \
  TRANSFERS(T, N, , sizeof(T))                                                          \
  BOTH_FORMS(void, N##_p, put_value(dest, value, pe, context), GSHMEM_OSH_UPDATE(T))    \
  BOTH_FORMS(T, N##_g, get_value(source, pe, context), const T* source, int pe)
// NOLINTEND(bugprone-macro-parentheses)

GSHMEM_OSH_RMA(TYPED, )
GSHMEM_OSH_SIZES(SIZED, )
CONTIGUOUS(void, , mem, 1, )
CONTIGUOUS(void, , mem, 1, _nbi)

BOTH_FORMS(void, _pe_quiet, quiet_pes(context, target_pes, npes),
           const int* target_pes, size_t npes)
// clang-format on

ROUTINE(void, shmem_fence, void) { check(gshmem_fence(default_context.handle)); }
ROUTINE(void, shmem_quiet, void) { check(gshmem_quiet(default_context.handle)); }

ROUTINE(void, shmem_ctx_fence, shmem_ctx_t ctx) {
  if (ctx != SHMEM_CTX_INVALID) check(gshmem_fence(context_of(ctx).handle));
}

ROUTINE(void, shmem_ctx_quiet, shmem_ctx_t ctx) {
  if (ctx != SHMEM_CTX_INVALID) check(gshmem_quiet(context_of(ctx).handle));
}
