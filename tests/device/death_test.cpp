// Kernels that wait for a PE that dies, or that never comes.
#include <unistd.h>

#include <csignal>

#include "device/kernels/signals.hpp"
#include "device/support/run.hpp"
#include "harness/forked_job.hpp"

namespace gshmem::test {
namespace {

void waits_end_when_a_peer_dies(void** /*state*/) {
  ForkedJob{.settings = "GSHMEM_HEAP_SIZE=32M", .deaths = {{0, SIGKILL}}}.run([] {
    auto* zero = lasting_zeros<uint64_t>(here->job, GSHMEM_SPACE_GPU, 1);
    const DeviceContext ctx = device_context(here->world);
    open_backend();
    barrier();
    if (here->me == 0) {
      dawdle(200000);
      (void)std::raise(SIGKILL);
    }
    const Stuck kernel{{}, zero, static_cast<unsigned>(here->me - 1)};
    assert_fails(GSHMEM_ERR_PEER_LOST, "PE 0", try_run(here->world, ctx, crews()[1], 1, kernel));
    assert_fails(GSHMEM_ERR_PEER_LOST, "PE 0", gshmem_finalize(here->job));
  });
}

// PE 0 runs no kernel, and aborts once it has seen the report.
void every_stuck_wait_is_reported(void** /*state*/) {
  for (unsigned wait = 0; wait < 5; ++wait) {
    ForkedJob{.n_pes = 2, .settings = "GSHMEM_HEAP_SIZE=32M\nGSHMEM_REPORT_AFTER=50ms"}.run([&] {
      auto* zero = lasting_zeros<uint64_t>(here->job, GSHMEM_SPACE_GPU, 1);
      const DeviceContext ctx = device_context(here->world);
      open_backend();
      barrier();
      if (here->me == 0) {
        const std::string report = "kernel or stream is still waiting after 0.05 s for ";
        await_output(report + (wait == 0 ? "PE 0 (pid " + std::to_string(getpid()) : "the word"));
        await_output(wait == 0 ? "to enter a collective" : "to be != 0 (it is 0)");
        assert_ok(gshmem_abort(here->job, "reported"));
      } else {
        const Crew& crew = crews()[wait % crews().size()];
        assert_fails(GSHMEM_ERR_ABORTED, "reported",
                     try_run(here->world, ctx, crew, 1, Stuck{{}, zero, wait}));
      }
      assert_fails(GSHMEM_ERR_ABORTED, "reported", gshmem_finalize(here->job));
    });
  }
}

}  // namespace
}  // namespace gshmem::test

int main() {
  if (!gshmem::test::children_have_gpu()) return exit_skipped;
  const CMUnitTest tests[] = {cmocka_unit_test(gshmem::test::waits_end_when_a_peer_dies),
                              cmocka_unit_test(gshmem::test::every_stuck_wait_is_reported)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
