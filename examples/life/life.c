/* Life with gshmem. docs/tutorial.md explains it. */
#include <gshmem.h>
#include <stdlib.h>

#include "board.h"

static void check(gshmem_status_t status) {
  if (status == GSHMEM_OK) return;
  fprintf(stderr, "%s\n", gshmem_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  gshmem_job_t job;
  check(gshmem_init(NULL, &job));
  const int me = gshmem_my_pe(job), n_pes = gshmem_n_pes(job);
  gshmem_team_t world = gshmem_world(job);
  if (n_pes > side) check(gshmem_abort(job, "there are more PEs than rows"));
  const int rows = rows_of(me, n_pes);

  row_t strips[2][side + 2];
  start(strips[0], me, n_pes);

  gshmem_halo_t halo;
  gshmem_field_t field = {strips[0], GSHMEM_TYPE_INT8, 2, {rows + 2, side}, 1};
  const int width[] = {1, 0}, pes[] = {n_pes, 1}, periodic[] = {1, 0};
  check(gshmem_halo_create(world, &field, 1, width, pes, periodic, 0, &halo));

  int alive = 0;
  for (int step = 1; step <= steps; ++step) {
    field.data = strips[(step - 1) % 2];
    check(gshmem_halo_exchange(halo, &field, 1));
    alive = advance(strips[step % 2], field.data, rows);
  }

  row_t board[side];
  check(gshmem_reduce(world, &alive, &alive, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_SUM));
  check(gshmem_collectv(world, board, sizeof board, strips[steps % 2][1], rows * sizeof(row_t),
                        NULL));

  check(gshmem_finalize(job));
  return me != 0 || show(board, alive) ? 0 : 1;
}
