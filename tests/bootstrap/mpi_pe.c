/* A program with MPI, for mpi.sh to launch. Its arguments are steps to take. */
#include <gshmem_mpi.h>

#include "ring.h"

static int world_rank;

static void start_mpi(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
}

static void start_mpi_with_threads(void) {
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
}

static void end_mpi(void) { MPI_Finalize(); }

static void count_ranks(void) {
  const int one = 1;
  int count = 0;
  MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("MPI has %d\n", count);
}

static void ring(void) { ring_and_finalize(start_job(NULL), ""); }

static gshmem_job_t kept;
static void finish_kept(void) { ring_and_finalize(kept, ""); }

static void tell_if_finalized(void) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized) puts("MPI is finalized");
}

/* gshmem starts MPI, and so has the newest exit handler. */
static void watch_mpi_at_exit(void) {
  if (atexit(tell_if_finalized) != 0 || atexit(finish_kept) != 0) exit(EXIT_FAILURE);
  kept = start_job(NULL);
}

/* The even ranks or the odd ones, in falling order. */
static MPI_Comm make_half(void) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);
  return half;
}

static gshmem_status_t init_by_adapter(MPI_Comm comm, gshmem_job_t* job) {
  return gshmem_init_mpi(comm, NULL, job);
}

static gshmem_status_t init_by_number(int handle, gshmem_job_t* job) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.mpi_comm = &handle;
  return gshmem_init(&options, job);
}

static gshmem_status_t init_by_handle(MPI_Comm comm, gshmem_job_t* job) {
#ifdef MPI_ABI_VERSION
  return init_by_number(MPI_Comm_toint(comm), job);
#else
  return init_by_number(MPI_Comm_c2f(comm), job);
#endif
}

static void ring_in_halves(gshmem_status_t (*init)(MPI_Comm, gshmem_job_t*)) {
  MPI_Comm half = make_half();
  gshmem_job_t job = NULL;
  check(init(half, &job));
  MPI_Comm_free(&half);
  char label[32];
  (void)snprintf(label, sizeof label, "rank %d is ", world_rank);
  ring_and_finalize(job, label);
}

static void halves_by_adapter(void) { ring_in_halves(init_by_adapter); }
static void halves_by_handle(void) { ring_in_halves(init_by_handle); }

static void try_world(void) {
  gshmem_job_t job = NULL;
  report(init_by_adapter(MPI_COMM_WORLD, &job));
}

static void try_unfit_communicators(void) {
  MPI_Comm half = make_half();
  MPI_Comm inter;
  int size = 0;
  gshmem_job_t job = NULL;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int other_leader = (size - 1) % 2 != world_rank % 2 ? size - 1 : size - 2;
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 0, &inter);
  report(init_by_adapter(inter, &job));
  report(init_by_adapter(MPI_COMM_NULL, &job));
  report(init_by_number(12345, &job));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

/* The abandoned exchange stays with the copy, which is therefore not freed. */
static void try_without_the_others(void) {
  MPI_Comm copy;
  gshmem_job_t job = NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (world_rank == 0) report(init_by_handle(copy, &job));
  MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 does something that fails the job, while rank 1 waits in it. */
static void upset_job(void (*upset)(gshmem_job_t)) {
  gshmem_job_t job = NULL;
  check(init_by_adapter(MPI_COMM_WORLD, &job));
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) upset(job);
  report(gshmem_finalize(job));
}

static void abort_job(gshmem_job_t job) { gshmem_abort(job, "on purpose"); }
static void end_mpi_within(gshmem_job_t job) {
  (void)job;
  end_mpi();
}

static void abort_on_purpose(void) { upset_job(abort_job); }
static void end_mpi_early(void) {
  upset_job(end_mpi_within);
  if (world_rank != 0) end_mpi();
}

int main(int argc, char** argv) {
  static const struct step steps[] = {{"start-mpi", start_mpi},
                                      {"start-mpi-threads", start_mpi_with_threads},
                                      {"end-mpi", end_mpi},
                                      {"end-mpi-early", end_mpi_early},
                                      {"abort", abort_on_purpose},
                                      {"count", count_ranks},
                                      {"ring", ring},
                                      {"watch-mpi-at-exit", watch_mpi_at_exit},
                                      {"adapter", halves_by_adapter},
                                      {"handle", halves_by_handle},
                                      {"try-world", try_world},
                                      {"try-unfit", try_unfit_communicators},
                                      {"try-alone", try_without_the_others},
                                      {NULL, NULL}};
  (void)argc;
  return take_steps(steps, argv);
}
