// SPDX-License-Identifier: MIT
// Non-blocking collectives. Include <gshmem/gshmem.hpp>.
#pragma once

#include <gshmem/host/handle.hpp>

namespace gshmem {

/// A collective that has been started. Its buffers must outlive it.
class [[nodiscard]] Request {
 public:
  /// One that has ended.
  Request() = default;
  /// Takes over a C request, and keeps its team alive.
  Request(gshmem_request_t request, detail::SharedHandle<gshmem_team_t> team)
      : request_(request), team_(std::move(team)) {}
  Request(Request&& other) noexcept
      : request_(std::exchange(other.request_, nullptr)), team_(std::move(other.team_)) {}
  /// Waits for the collective that it replaces.
  Request& operator=(Request other) noexcept {
    std::swap(request_, other.request_);
    std::swap(team_, other.team_);
    return *this;
  }
  /// Waits. An exception must not wait for other PEs, nor leave the buffers in use, so it aborts
  /// the job if the collective is incomplete.
  ~Request() {
    int ended = 0;
    if (unwinding_ && gshmem_request_test(&request_, &ended) == GSHMEM_OK && ended == 0) {
      gshmem_abort(gshmem_team_job(team_), "an exception left a collective incomplete");
    }
    gshmem_request_wait(&request_);
  }

  /// These throw the collective's error, once.
  void wait() { check(gshmem_request_wait(&request_)); }
  /// Returns whether it has ended.
  [[nodiscard]] bool test() { return detail::result_of<int>(gshmem_request_test, &request_) != 0; }

 private:
  gshmem_request_t request_ = nullptr;
  detail::SharedHandle<gshmem_team_t> team_;
  detail::Unwinding unwinding_;
};

}  // namespace gshmem
