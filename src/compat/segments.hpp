// The program's global and static variables.
#pragma once

#include <gshmem.h>

#include <cstddef>

namespace gshmem::compat {

// Collective. Makes each writable segment a window among the PEs that run the same executable. It
// lasts as long as the job.
void share_segments();

// Whether the bytes are constants of the program. These lie in no window, so a get copies the
// caller's own, which is right only if that member of the team runs the same executable.
bool is_constant(const void* address, size_t bytes);
bool runs_same_program(gshmem_team_t team, int pe);

}  // namespace gshmem::compat
