// Propagates an error that the binding finds on one PE to all members of a collective call.
//
// That PE enters the library with a bad argument, which fails the call on every member. Only then
// do the members exchange the real cause, so a call that succeeds costs nothing more than in C.
#pragma once

#include "report.hpp"

namespace gshmem::impl::fortran {

// Collective: if any member has an error, all throw that of the first such member.
void share(gshmem_team_t team, const Outcome& mine);

// Takes the status of a collective call of the library.
void collective(gshmem_team_t team, gshmem_status_t status);

// Call inside a catch block, in place of the collective call that the other members make.
[[noreturn]] void withdraw(gshmem_team_t team);

// `body` prepares one collective call, and hands its status to the function that it is given.
template <class Body>
void together(gshmem_team_t team, Body body) {
  bool entered = false;
  try {
    body([&](gshmem_status_t status) {
      entered = true;
      collective(team, status);
    });
  } catch (const std::exception&) {
    if (entered) throw;
    withdraw(team);
  }
}

}  // namespace gshmem::impl::fortran
