// How a call's result reaches the program: in stat= and errmsg=, or as an error stop.
#pragma once

#include <type_traits>
#include <utility>

#include "array.hpp"

namespace gshmem::impl::fortran {

// An error whose message already names the call and the PE.
class LibraryError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_library_error(gshmem_status_t status);

inline void check(gshmem_status_t status) {
  if (status != GSHMEM_OK) [[unlikely]] {
    throw_library_error(status);
  }
}

// The job behind a call's first argument, if there is one.
inline gshmem_job_t job_of(gshmem_job_t job) { return job; }
inline gshmem_job_t job_of(gshmem_team_t team) { return gshmem_team_job(team); }
inline gshmem_job_t job_of(gshmem_ctx_t ctx) { return job_of(gshmem_ctx_team(ctx)); }
inline gshmem_job_t job_of(gshmem_halo_t halo) { return job_of(gshmem_halo_team(halo)); }
inline gshmem_job_t job_of(gshmem_window_t window) { return gshmem_window_job(window); }
inline gshmem_job_t job_of(const gshmem_unique_id_t& /*id*/) { return nullptr; }
inline gshmem_job_t job_of(gshmem_ipc_event_t /*event*/) { return nullptr; }
inline gshmem_job_t job_of(gshmem_request_t /*request*/) { return nullptr; }
inline gshmem_job_t job_of(const Array& /*array*/) { return nullptr; }
inline gshmem_job_t job_of(void* /*address*/) { return nullptr; }

inline gshmem_team_t world_of(gshmem_job_t job) {
  auto* const world = gshmem_world(job);
  if (!world)
    refuse("the job is null or has ended: it has not been started, or has been finalized");
  return world;
}

// Call inside a catch block. Returns only if there is a `stat`.
void report_failure(const char* call, gshmem_job_t job, int* stat, CFI_cdesc_t* errmsg);

// `first` is read after the body has run, since that may release it.
template <class First, class Body>
void report(const char* call, const First& first, int* stat, CFI_cdesc_t* errmsg, Body body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      check(body());
    }
    if (stat) *stat = GSHMEM_OK;
  } catch (const std::exception&) {
    report_failure(call, job_of(first), stat, errmsg);
  }
}

// Clears a handle that the library has destroyed, so that a second use is an error and no crash.
template <class Handle>
gshmem_status_t forget(Handle& handle, gshmem_status_t status) {
  if (status != GSHMEM_ERR_ARGUMENT && status != GSHMEM_ERR_MISMATCH) handle = nullptr;
  return status;
}

}  // namespace gshmem::impl::fortran
