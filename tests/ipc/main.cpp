#include <cstdlib>
#include <string>

#include "ipc/suite.hpp"

int main() {
  using namespace gshmem::test;         // NOLINT(google-build-using-namespace)
  setenv("GPU_MAX_HW_QUEUES", "8", 0);  // streams that wait at the same time need one each
  start_test_job(("ipc_cache=" + std::to_string(cache_limit)).c_str());
  require_gpu();
  assert_ok(gshmem_gpu_select(here->job, GSHMEM_GPU_BY_LOCAL_RANK));
  run_range_tests();
  run_exchange_tests();
  run_event_tests();
  return finish_test_job();
}
