/* Each file here is the example of the manual page of that name.
 * tests/manual runs them all. */
#ifndef GSHMEM_MAN_EXAMPLES_H
#define GSHMEM_MAN_EXAMPLES_H

#undef NDEBUG
#include <assert.h>
#include <gshmem.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

void check(gshmem_status_t status);
void greet(void);
void read_neighbour(gshmem_job_t job);
void put_at_end(gshmem_job_t job);
void publish_pair(gshmem_job_t job);
void put_column(gshmem_job_t job);
void pass_token(gshmem_job_t job);
void share_tasks(gshmem_job_t job);
void serve_in_any_order(gshmem_job_t job);
void sum_in_rows(gshmem_job_t job);
void list_all(gshmem_team_t team);
void find_pivot(gshmem_team_t team);
void fill_histogram(gshmem_job_t job);
void fill_ghost_rows(gshmem_team_t team);
void put_into_gpu(gshmem_job_t job);
void read_own_buffers(gshmem_job_t job, void* buffer);
void shift_and_sum(gshmem_job_t job);

#ifdef __cplusplus
}
#endif

#endif
