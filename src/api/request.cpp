// Ending the requests of non-blocking collectives.
#include "api/entry.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

// Ends the request if `is_complete` says so or throws.
template <class IsComplete>
gshmem_status_t end_request(const char* call, gshmem_request_t* request, IsComplete is_complete) {
  if (request != nullptr && *request == nullptr) return GSHMEM_OK;
  const Outstanding* outstanding = request != nullptr ? unwrap(*request) : nullptr;
  if (outstanding == nullptr) {
    return enter(call, Log(),
                 [&] { object_of(std::exchange(result(request, "request"), nullptr)); });
  }
  return enter(call, wrap(&outstanding->team), [&](Team& team) {
    bool ends = true;
    const Outcome failure =
        attempt([&] { ends = is_complete(team.collectives(), *outstanding->pending); });
    if (!ends) return;
    const char* started_by = outstanding->call;
    team.outstanding().end(*outstanding);
    *request = nullptr;
    if (failure) fail(failure->status(), "in ", started_by, ", ", failure->what());
  });
}

}  // namespace

gshmem_status_t gshmem_request_wait(gshmem_request_t* request) {
  return end_request(__func__, request, [](HostCollectives& collectives, Pending& pending) {
    collectives.wait(pending);
    return true;
  });
}

gshmem_status_t gshmem_request_test(gshmem_request_t* request, int* ended) {
  if (ended == nullptr) return enter(__func__, Log(), [&] { check_not_null(ended, "ended"); });
  const gshmem_status_t status = end_request(
      __func__, request,
      [](HostCollectives& collectives, Pending& pending) { return collectives.test(pending); });
  *ended = static_cast<int>(request == nullptr || *request == nullptr);
  return status;
}
