/* The PEs draw the numbers of 100 tasks from a counter on PE 0, so each
 * task is done once. */
#include "examples.h"

void share_tasks(gshmem_job_t job) {
  gshmem_ctx_t ctx = gshmem_default_ctx(job);
  void* counter;
  check(gshmem_calloc(job, GSHMEM_SPACE_HOST, 1, sizeof(int64_t),
                      &counter));

  int64_t sum = 0;
  for (;;) {
    const int64_t one = 1;
    int64_t task;
    check(gshmem_atomic(ctx, GSHMEM_TYPE_INT64, GSHMEM_ATOMIC_ADD,
                        counter, &one, &task, 0));
    if (task >= 100) break;
    sum += task;
  }

  check(gshmem_reduce(gshmem_world(job), &sum, &sum, 1,
                      GSHMEM_TYPE_INT64, GSHMEM_OP_SUM));
  assert(sum == 99 * 100 / 2);
  check(gshmem_free(job, counter));
}
