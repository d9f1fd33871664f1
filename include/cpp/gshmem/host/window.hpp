// SPDX-License-Identifier: MIT
// The application's own memory, made symmetric. Include <gshmem/gshmem.hpp>.
#pragma once

#include <gshmem/host/job.hpp>

namespace gshmem {

/// An array of each PE's own, in host or GPU memory, which must outlive it. Making and releasing it
/// are collective. Lengths may differ between PEs, or be zero.
template <class T>
class Window {
 public:
  Window() = default;

  Window(const Job& job, T* data, size_t count)
      : window_(detail::result_of<gshmem_window_t>(gshmem_window_create, job.handle(), data,
                                                   detail::in_bytes<T>(count)),
                job.owner()) {}

  Window(Window&& other) noexcept { std::swap(window_, other.window_); }
  Window& operator=(Window&& other) noexcept {
    Window taken(std::move(other));
    std::swap(window_, taken.window_);
    return *this;
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() {
    if (handle() != nullptr && !unwinding_) gshmem_window_destroy(window_);
  }

  [[nodiscard]] gshmem_window_t handle() const noexcept { return window_; }
  operator gshmem_window_t() const noexcept { return window_; }

  /// The symmetric address of an element that any PE has, or else null.
  [[nodiscard]] T* at(size_t index) const noexcept {
    return static_cast<T*>(gshmem_window_at(window_, detail::in_bytes<T>(index)));
  }
  /// The length on a PE of the job.
  [[nodiscard]] size_t size(int pe) const noexcept {
    return gshmem_window_bytes(window_, pe) / sizeof(T);
  }
  [[nodiscard]] bool is_coherent() const noexcept {
    return gshmem_window_is_coherent(window_) != 0;
  }

 private:
  detail::SharedHandle<gshmem_window_t> window_;
  detail::Unwinding unwinding_;
};

/// For layers that make a program's variables symmetric: see gshmem_share_static_data().
inline void share_static_data(void* start, size_t bytes) {
  check(gshmem_share_static_data(start, bytes));
}

}  // namespace gshmem
