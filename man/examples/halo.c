/* Each PE has 2 rows of 4 cells, and a row of ghosts above and below.
 * The rows wrap around. */
#include "examples.h"

void fill_ghost_rows(gshmem_team_t team) {
  int me = gshmem_team_my_pe(team);
  int n_pes = gshmem_team_n_pes(team);
  double u[4][4] = {{0}, {me}, {me}, {0}};

  gshmem_field_t field = {u, GSHMEM_TYPE_DOUBLE, 2, {4, 4}, 1};
  int width[] = {1, 0};
  int pes[] = {n_pes, 1};
  int periodic[] = {1, 0};
  gshmem_halo_t halo;
  check(gshmem_halo_create(team, &field, 1, width, pes, periodic, 0,
                           &halo));

  check(gshmem_halo_exchange(halo, &field, 1));
  assert(u[3][0] == (me + 1) % n_pes);

  /* Each ghost is added to the cell that it is a copy of. */
  check(gshmem_halo_reduce(halo, &field, 1, GSHMEM_OP_SUM));
  assert(u[1][0] == 2 * me);
  check(gshmem_halo_destroy(halo));
}
