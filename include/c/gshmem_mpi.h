/* SPDX-License-Identifier: MIT */
/**
 * @file gshmem_mpi.h
 * @brief Start a gshmem job on an MPI communicator.
 *
 * This header is compiled with the application's own MPI, so it works with any and needs no plugin.
 *
 * @retval GSHMEM_ERR_ARGUMENT MPI is not running, the communicator is null or an intercommunicator,
 *   or the options name another way to start. The other errors are those of gshmem_init().
 * @see gshmem_transports(7)
 */
#ifndef GSHMEM_MPI_H
#define GSHMEM_MPI_H

#include <gshmem.h>
#include <mpi.h>

/** @cond */
#ifdef __cplusplus
#define GSHMEM_MPI_CAST(type, value) static_cast<type>(value)
#else
#define GSHMEM_MPI_CAST(type, value) ((type)(value))
#endif

static inline int gshmem_mpi_allgather_(const void* mine, void* all, size_t bytes, void* comm) {
  const int count = GSHMEM_MPI_CAST(int, bytes);
  return MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE,
                       *GSHMEM_MPI_CAST(MPI_Comm*, comm));
}
/** @endcond */

/**
 * @brief Start a job whose PEs are the ranks of a communicator, with the same numbers.
 *
 * The communicator is used only during the call. Plain MPI_Init() is enough, unless the job spans
 * nodes and MPI is its network: that needs MPI_THREAD_MULTIPLE. Finalize the job before MPI.
 *
 * @param comm Any intracommunicator.
 * @param options NULL, or options without @c unique_id, @c allgather and @c mpi_comm.
 * @param[out] job The new job, or NULL on failure.
 * @return A status.
 * @collective Over @p comm. Like an MPI collective it waits for the other ranks without a deadline.
 * @threads As for a collective of MPI on @p comm.
 * @fortran gshmem_init
 */
static inline gshmem_status_t gshmem_init_mpi(MPI_Comm comm, const gshmem_options_t* options,
                                              gshmem_job_t* job) {
  gshmem_options_t chosen = GSHMEM_OPTIONS_DEFAULT;
  int initialized = 0;
  int finalized = 0;
  int is_inter = 0;
  int handle = 0;
  if (options) chosen = *options;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized && !finalized) {
#ifdef MPI_ABI_VERSION
    handle = MPI_Comm_toint(comm);
#else
    handle = MPI_Comm_c2f(comm);
#endif
    if (comm != MPI_COMM_NULL && !chosen.allgather &&
        MPI_Comm_test_inter(comm, &is_inter) == MPI_SUCCESS && !is_inter) {
      MPI_Comm_rank(comm, &chosen.rank);
      MPI_Comm_size(comm, &chosen.n_pes);
      chosen.allgather = gshmem_mpi_allgather_;
      chosen.user_data = &comm;
      return gshmem_init(&chosen, job);
    }
  }
  /* Only the library can set gshmem_last_error(), so let it find the fault. */
  chosen.mpi_comm = &handle;
  return gshmem_init(&chosen, job);
}

#undef GSHMEM_MPI_CAST

#endif
