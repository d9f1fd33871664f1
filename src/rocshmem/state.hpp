// What the routines of libgshmem-rocshmem share.
#pragma once

#include <rocshmem/detail/library.hpp>

#include "compat/errors.hpp"
#include "compat/session.hpp"

namespace gshmem::roc {

using compat::die;
using compat::is_in_job;
using compat::report;
using compat::session;

struct State {
  gshmem_job_t job = nullptr;  // unlike the session's, null until rocshmem_init()
  gshmem_space_t heap = GSHMEM_SPACE_GPU;
  Defaults defaults{};
};
extern State state;

// Collective: makes the table of teams, and the predefined handles. This binds the PE to its GPU.
gshmem_status_t open_teams(int most_teams);

}  // namespace gshmem::roc
