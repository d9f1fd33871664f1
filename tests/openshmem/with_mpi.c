/* A program that finalizes its MPI in an exit handler, and leaves shmem_finalize to the library. */
#include <mpi.h>
#include <shmem.h>
#include <stdlib.h>

static long arrived;

static void finalize_mpi(void) {
  shmem_barrier_all();
  const int all_came = arrived == shmem_n_pes();
  MPI_Finalize();
  if (!all_came) _Exit(EXIT_FAILURE);
}

int main(void) {
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  if (atexit(finalize_mpi) != 0) return EXIT_FAILURE;
  shmem_init();
  for (int pe = 0; pe < shmem_n_pes(); ++pe) shmem_long_atomic_inc(&arrived, pe);
  return EXIT_SUCCESS;
}
