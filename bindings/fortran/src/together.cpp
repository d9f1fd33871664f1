#include "together.hpp"

#include <climits>
#include <cstdio>

namespace gshmem::impl::fortran {

void share(gshmem_team_t team, const Outcome& mine) {
  int first = mine ? gshmem_team_my_pe(team) : INT_MAX;
  check(gshmem_reduce(team, &first, &first, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MIN));
  if (first == INT_MAX) return;

  struct {
    gshmem_status_t status;
    char text[508];
  } cause{};
  if (mine) {
    cause.status = mine->status();
    std::snprintf(cause.text, sizeof cause.text, "%s", mine->what());
  }
  check(gshmem_broadcast(team, &cause, &cause, sizeof cause, first));
  if (mine) throw Error(cause.status, mine->what());
  const int culprit = gshmem_team_translate(team, first, gshmem_world(job_of(team)));
  fail(cause.status, "on PE ", culprit, ", ", cause.text);
}

namespace {

// A failure of the exchange itself, as on a null team, must not hide the first cause.
void share_if_possible(gshmem_team_t team, const Outcome& mine) {
  try {
    share(team, mine);
  } catch (const LibraryError&) {
  }
}

}  // namespace

void collective(gshmem_team_t team, gshmem_status_t status) {
  if (status != GSHMEM_ERR_ARGUMENT) return check(status);
  const std::string message = gshmem_last_error();
  share_if_possible(team, std::nullopt);
  throw LibraryError(status, message);
}

void withdraw(gshmem_team_t team) {
  constexpr int no_member = -1;
  if (gshmem_broadcast(team, nullptr, nullptr, 0, no_member) == GSHMEM_ERR_ARGUMENT) {
    gshmem_last_error();  // the error is deliberate, so finalize need not warn of it
    share_if_possible(team, current_error());
  }
  throw;
}

}  // namespace gshmem::impl::fortran
