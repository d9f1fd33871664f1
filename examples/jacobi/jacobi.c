/* A 2-D Jacobi heat solver on the CPU. After each step a PE puts its outer rows, with a signal,
 * into its neighbours' halos. The loop has no barrier: a PE waits only for its two neighbours.
 *
 *   gshmem-run -n 4 jacobi [ROWS [COLUMNS [STEPS]]]
 */
#include <gshmem.h>
#include <stdlib.h>

#include "check.h"
#include "plate.h"

enum { from_above, from_below, n_sides };

static void* symmetric_zeros(gshmem_job_t job, size_t count, size_t element_bytes) {
  void* block = NULL;
  check(gshmem_calloc(job, GSHMEM_SPACE_HOST, count, element_bytes, &block));
  return block;
}

/* `arrived` holds the latest step whose row has come from each side. A neighbour can be only one
 * step ahead, and then it writes to the other grid, so it never overwrites a halo that is in use.
 */
static void exchange_halos(gshmem_job_t job, const struct plate* plate, double* grid,
                           uint64_t* arrived, int step) {
  gshmem_ctx_t ctx = gshmem_default_ctx(job);
  const int me = gshmem_my_pe(job);
  const int n_pes = gshmem_n_pes(job);
  const size_t width = (size_t)plate->columns + 2;
  const size_t row_bytes = width * sizeof *grid;

  check(gshmem_fence(ctx)); /* this step's signals must not overtake the last one's */
  if (me > 0) {
    double* lower_halo = grid + ((plate_strip(plate, me - 1, n_pes).rows + 1) * width);
    check(gshmem_put_signal(ctx, lower_halo, grid + width, row_bytes, &arrived[from_below], step,
                            GSHMEM_SIGNAL_SET, me - 1));
  }
  if (me < n_pes - 1) {
    const double* last_row = grid + (plate_strip(plate, me, n_pes).rows * width);
    check(gshmem_put_signal(ctx, grid, last_row, row_bytes, &arrived[from_above], step,
                            GSHMEM_SIGNAL_SET, me + 1));
    check(gshmem_signal_wait(ctx, &arrived[from_below], GSHMEM_CMP_GE, step, NULL));
  }
  if (me > 0) check(gshmem_signal_wait(ctx, &arrived[from_above], GSHMEM_CMP_GE, step, NULL));
}

static int solve(gshmem_job_t job, const struct plate* plate) {
  const int me = gshmem_my_pe(job);
  const int n_pes = gshmem_n_pes(job);
  const struct strip mine = plate_strip(plate, me, n_pes);

  /* Symmetric blocks have the same size on every PE: that of PE 0's strip, the tallest. */
  const size_t values = strip_values(plate, plate_strip(plate, 0, n_pes));
  double* const grids[2] = {symmetric_zeros(job, values, sizeof(double)),
                            symmetric_zeros(job, values, sizeof(double))};
  uint64_t* arrived = symmetric_zeros(job, n_sides, sizeof *arrived);
  strip_fill(plate, mine, grids[0]);
  strip_fill(plate, mine, grids[1]);
  check(gshmem_barrier(gshmem_world(job))); /* no row may arrive before its halo is filled */

  for (int step = 1; step <= plate->steps; ++step) {
    strip_relax(plate, mine, grids[(step - 1) % 2], grids[step % 2]);
    exchange_halos(job, plate, grids[step % 2], arrived, step);
  }

  double error = strip_error(plate, mine, grids[plate->steps % 2]);
  check(gshmem_reduce(gshmem_world(job), &error, &error, 1, GSHMEM_TYPE_DOUBLE, GSHMEM_OP_MAX));
  return plate_report(plate, me, n_pes, error);
}

int main(int argc, char** argv) {
  gshmem_job_t job = NULL;
  check(gshmem_init(NULL, &job));
  struct plate plate;
  int status = EXIT_FAILURE;
  if (plate_from_arguments(argc, argv, gshmem_my_pe(job), gshmem_n_pes(job), &plate)) {
    status = solve(job, &plate);
  }
  check(gshmem_finalize(job)); /* this frees the symmetric memory too */
  return status;
}
