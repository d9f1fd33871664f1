/* The members look for the largest entry of a column, and count its
 * nonzero entries while that search is under way. */
#include "examples.h"

void find_pivot(gshmem_team_t team) {
  int me = gshmem_team_my_pe(team), n = gshmem_team_n_pes(team);
  const double column[2] = {0, me + 0.5};
  struct {
    double value;
    int row;
  } pivot = {column[1], 2 * me + 1};
  gshmem_request_t requests[2];
  check(gshmem_reduce_nb(team, &pivot, &pivot, 1,
                         GSHMEM_TYPE_DOUBLE_INT, GSHMEM_OP_MAXLOC,
                         &requests[0]));

  int32_t mine = (column[0] != 0) + (column[1] != 0), total = 0;
  check(gshmem_reduce_to_root_nb(team, &total, &mine, 1,
                                 GSHMEM_TYPE_INT32, GSHMEM_OP_SUM, 0,
                                 &requests[1]));

  check(gshmem_request_wait(&requests[0]));
  assert(pivot.row == 2 * n - 1);
  check(gshmem_request_wait(&requests[1]));
  assert(total == (me == 0 ? n : 0));
}
