// The MPI that the program links, if it links one: Open MPI, or one with the ABI of MPICH.
#pragma once

#include <optional>

namespace gshmem::compat {

bool is_mpi_running();

// For programs that rely on the library to start it. The second finalizes only what the first
// began.
void start_mpi();
void finalize_started_mpi();

// MPI_Finalize calls `hook` while MPI still works, and before it closes gshmem's network. Only the
// first call counts.
void before_mpi_finalize(void (*hook)());

struct Place {
  int rank = 0;
  int size = 0;
};
// In MPI_COMM_WORLD, if MPI is running and has started the PEs.
std::optional<Place> place_in_mpi();

// The Fortran handle of the MPI_Comm at `comm`, if MPI is running.
std::optional<int> fortran_handle_of(const void* comm);

}  // namespace gshmem::compat
