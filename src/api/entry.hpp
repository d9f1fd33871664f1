// What every entry point shares: handles, and turning an exception into a status.
#pragma once

#include <gshmem.h>

#include "core/job.hpp"
#include "core/routes.hpp"

namespace gshmem::impl {

// unwrap() gives null for NULL and for a stale handle. object_of() fails with the reason.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GSHMEM_HANDLE(Handle, Class, label, stale)                                         \
  inline Class* unwrap(Handle handle) {                                                    \
    return OwnHandle<Class>::find(reinterpret_cast<uintptr_t>(handle));                    \
  }                                                                                        \
  inline Handle wrap(const Class* object) {                                                \
    return object != nullptr ? reinterpret_cast<Handle>(object->handle.value()) : nullptr; \
  }                                                                                        \
  inline Class& object_of(Handle handle) {                                                 \
    if (Class* object = unwrap(handle)) [[likely]]                                         \
      return *object;                                                                      \
    fail(GSHMEM_ERR_ARGUMENT, label, handle == nullptr ? " is NULL" : stale);              \
  }
// NOLINTEND(bugprone-macro-parentheses)
GSHMEM_HANDLE(gshmem_job_t, Job, "the job", " is finalized already")
GSHMEM_HANDLE(gshmem_team_t, Team, "the team", " was destroyed, or its job has ended")
GSHMEM_HANDLE(gshmem_ctx_t, Context, "the context",
              " or its team was destroyed, or its job has ended")
GSHMEM_HANDLE(gshmem_window_t, Window, "the window", " was destroyed, or its job has ended")
GSHMEM_HANDLE(gshmem_halo_t, Halo, "the plan", " or its team was destroyed, or its job has ended")
GSHMEM_HANDLE(gshmem_request_t, Outstanding, "the request",
              " has ended already, or its team was destroyed, or its job has ended")

// For a call that returns no status: what `get` gives for the object, or `otherwise` without one.
template <class Handle, class Result, class Get>
Result query(Handle* handle, Result otherwise, Get get) {
  auto* object = unwrap(handle);
  return object != nullptr ? get(*object) : otherwise;
}

inline Job& job_of(Job& job) { return job; }
inline Job& job_of(Team& team) { return team.job(); }
inline Job& job_of(Context& context) { return context.team().job(); }
inline Job& job_of(Halo& plan) { return plan.team.job(); }

inline Observer* observer_of(Job& job) { return job.observer(); }
inline Observer* observer_of(Team& team) { return team.context().observer(); }
inline Observer* observer_of(Context& context) { return context.observer(); }
inline Observer* observer_of(Halo& plan) { return observer_of(plan.team); }

struct NoTraffic {};

// Call inside a catch block. Sets this thread's last error.
__attribute__((cold)) gshmem_status_t report_failure(const char* call, const Log& log) noexcept;

// For a call that has no job, or that ends its job.
template <class Body>
gshmem_status_t enter(const char* call, const Log& log, Body body) {
  try {
    body();
    return GSHMEM_OK;
  } catch (const std::exception&) {
    return report_failure(call, log);
  }
}

template <class Object, class Body, class Describe>
__attribute__((noinline, cold)) gshmem_status_t enter_observed(const char* call, Object& object,
                                                               const Body& body,
                                                               const Describe& traffic) {
  Observer& observer = *observer_of(object);
  const auto began = observer.begin(call);
  Traffic moved;
  const gshmem_status_t status = enter(call, job_of(object).log(), [&] {
    body(object);
    // A call without traffic may have destroyed the object.
    if constexpr (!std::is_same_v<Describe, NoTraffic>) moved = traffic(object);
  });
  observer.end(call, began, status == GSHMEM_OK ? moved.way : Observer::Way::failed, moved.bytes);
  return status;
}

// Calls `body` with the object behind the handle. If the job has an observer and the call succeeds,
// `traffic` then gets the object too, and tells what the call has moved.
template <class Handle, class Body, class Describe = NoTraffic>
gshmem_status_t enter(const char* call, Handle* handle, Body body, Describe traffic = {}) {
  auto* object = unwrap(handle);
  if (object == nullptr) [[unlikely]] {
    return enter(call, Log(), [=] { object_of(handle); });
  }
  if (observer_of(*object) != nullptr) [[unlikely]] {
    // Only these copies need a place in memory.
    return enter_observed(call, *object, Body(body), Describe(traffic));
  }
  try {
    body(*object);
    return GSHMEM_OK;
  } catch (const std::exception&) {
    return report_failure(call, job_of(*object).log());
  }
}

// A context's calls take nanoseconds, so each is compiled in one piece. Its two functions capture
// by value, which leaves its arguments in registers.
template <class Body, class Describe = NoTraffic>
__attribute__((flatten)) gshmem_status_t enter(const char* call, gshmem_ctx_t ctx, Body body,
                                               Describe traffic = {}) {
  return enter<gshmem_ctx, Body, Describe>(call, ctx, body, traffic);
}

// The `traffic` of one-sided calls.
inline auto transferred(const void* remote, size_t bytes, int pe) {
  return [=](const Context& self) { return transfer_traffic(self, remote, bytes, pe); };
}
inline auto updated(const void* word, gshmem_type_t type, int pe) {
  return [=](const Context& self) { return atomic_traffic(self, word, size_of(type), pe); };
}
inline auto signalled(const void* dest, size_t bytes, const uint64_t* signal, int pe) {
  return transferred(bytes != 0 ? dest : signal, bytes, pe);
}

// The place for a result.
template <class T>
T& result(T* place, const char* name) {
  check_not_null(place, name);
  return *place;
}

}  // namespace gshmem::impl
