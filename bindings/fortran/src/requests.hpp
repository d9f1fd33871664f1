// Non-blocking collectives. The binding keeps a request's packed copies until it ends.
#pragma once

#include <functional>
#include <optional>

#include "buffers.hpp"

namespace gshmem::impl::fortran {

// `start` checks the arguments, makes the buffers and returns the status of the library's call,
// which sets `request`. If it throws instead, every member's request ends with an error.
void start_request(gshmem_team_t team, gshmem_request_t& request,
                   const std::function<gshmem_status_t(std::optional<Buffers>&)>& start);

void wait_for(gshmem_request_t& request);
void test_for(gshmem_request_t& request, Array ended);

// The library has released those.
void forget_requests_of_ended_teams();

inline gshmem_status_t destroy_team(gshmem_team_t& team) {
  const gshmem_status_t status = forget(team, gshmem_team_destroy(team));
  forget_requests_of_ended_teams();
  return status;
}

}  // namespace gshmem::impl::fortran
