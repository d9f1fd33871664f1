/* Each PE adds its samples to a histogram on PE 0, and reads two of the
 * bins back. */
#include "examples.h"

void fill_histogram(gshmem_job_t job) {
  gshmem_ctx_t ctx = gshmem_default_ctx(job);
  void* bins;
  check(gshmem_calloc(job, GSHMEM_SPACE_HOST, 100, sizeof(double),
                      &bins));

  const size_t hits[3] = {7, 42, 7};
  const double weights[3] = {0.5, 1, 2};
  check(gshmem_accumulate_indexed(ctx, bins, hits, weights, 1, 3,
                                  GSHMEM_TYPE_DOUBLE, GSHMEM_OP_SUM,
                                  0));
  check(gshmem_barrier(gshmem_world(job)));

  double sums[2];
  check(
      gshmem_get_indexed(ctx, sums, bins, hits, sizeof(double), 2, 0));
  assert(sums[0] == 2.5 * gshmem_n_pes(job));
  assert(sums[1] == gshmem_n_pes(job));
  check(gshmem_free(job, bins));
}
