// The program's global and static variables.
#pragma once

#include <cstddef>

namespace gshmem::openshmem {

// Collective. Makes each writable segment a window among the PEs that run the same executable. It
// lasts as long as the job.
void share_segments();

// Whether the bytes are constants of the program. All PEs have the same, so a get copies its own.
bool is_constant(const void* address, size_t bytes);

}  // namespace gshmem::openshmem
