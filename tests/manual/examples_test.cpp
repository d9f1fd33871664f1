// Runs the examples of the manual pages, which assert their own results.
#include "examples.h"

#include "harness/job.h"
#include "harness/own_memory.hpp"

int main(int argc, char** /*argv*/) {
  if (argc > 1) check(gshmem_barrier(nullptr));
  greet();
  start_test_job(nullptr);
  for (auto* example : {read_neighbour, put_at_end, publish_pair, put_column, pass_token,
                        share_tasks, serve_in_any_order, sum_in_rows, fill_histogram}) {
    example(here->job);
  }
  list_all(here->world);
  find_pivot(here->world);
  fill_ghost_rows(here->world);

  require_gpu();
  put_into_gpu(here->job);
  shift_and_sum(here->job);
  {
    const gshmem::test::OwnMemory buffer(sizeof(int));
    read_own_buffers(here->job, buffer.data());
  }
  return finish_test_job();
}
