// Windows. The C library matches a remote address by its offset, but Fortran matches a section by
// its position. The two differ where the PEs' arrays have uneven shapes, so those are recorded
// here.
#pragma once

#include <atomic>

#include "report.hpp"

namespace gshmem::impl::fortran {

void create_window(gshmem_job_t job, Array buffer, gshmem_window_t& window);
void destroy_window(gshmem_window_t& window);
void forget_windows(gshmem_job_t job);
void find_in_window(gshmem_window_t window, Array offset, void*& address);
void size_window(gshmem_window_t window, int pe, Array bytes);
void ask_if_coherent(gshmem_window_t window, Array coherent);

// In all jobs of the process. While it is zero, no call looks anything up.
inline std::atomic<size_t> n_uneven_windows = 0;

inline bool has_uneven_windows() { return n_uneven_windows.load(std::memory_order_relaxed) != 0; }

// A symmetric argument as the C library must be given it, to reach the same positions on a PE.
class OnPe {
 public:
  // How much of the argument the call touches: its first so many bytes, or one of these.
  static constexpr size_t all = SIZE_MAX;
  static constexpr size_t pointed_at =
      SIZE_MAX - 1;  // a whole array stands for that PE's whole one

  OnPe(gshmem_ctx_t ctx, Array array, int pe, size_t bytes = all) : array_(array) {
    if (has_uneven_windows()) [[unlikely]] {
      relocate(ctx, pe, bytes);
    }
  }
  OnPe(const OnPe&) = delete;
  OnPe& operator=(const OnPe&) = delete;

  const Array& operator*() const { return array_; }
  const Array* operator->() const { return &array_; }

 private:
  void relocate(gshmem_ctx_t ctx, int pe, size_t bytes);

  Array array_;
  CFI_CDESC_T(CFI_MAX_RANK) descriptor_;
};

// The same for a signal.
uint64_t* signal_on_pe(gshmem_ctx_t ctx, uint64_t& signal, int pe);

char* without_alias(gshmem_ctx_t ctx, const void* address);

// The caller's own copy of a symmetric address.
template <class T>
T* own_address(gshmem_ctx_t ctx, T* address) {
  return has_uneven_windows() ? reinterpret_cast<T*>(without_alias(ctx, address)) : address;
}

// All PEs must mean one word by a lock, so this fails unless its offset is the same on all.
uint64_t* lock_address(gshmem_ctx_t ctx, uint64_t& lock);

}  // namespace gshmem::impl::fortran
