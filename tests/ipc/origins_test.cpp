// Handles from other hosts, processes and GPUs.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <string>

#include "harness/forked_job.hpp"
#include "ipc/suite.hpp"
#include "memory/ipc_handle.hpp"

namespace gshmem::test {
namespace {

using impl::HandleContents;

constexpr size_t size = 4096;

gshmem_status_t import_of(const gshmem_ipc_handle_t& handle) {
  void* address = nullptr;
  return gshmem_ipc_import(&handle, sizeof handle, &address, nullptr);
}

// A child without a job, which exports a buffer and then lives until it is told to end.
class LoneExporter {
 public:
  LoneExporter() {
    std::array<int, 2> up{};
    std::array<int, 2> down{};
    assert_true(pipe(up.data()) == 0 && pipe(down.data()) == 0);
    pid_ = fork();
    if (pid_ == 0) {
      setenv("CMOCKA_TEST_ABORT", "1", 1);
      close(down[1]);
      const OwnMemory memory(size);
      handle_ = exported(memory.data(), size);
      char none = 0;
      const bool sent = write(up[1], &handle_, sizeof handle_) == sizeof handle_;
      _exit(sent && read(down[0], &none, 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(up[1]);
    close(down[0]);
    leash_ = down[1];
    assert_int_equal(read(up[0], &handle_, sizeof handle_), sizeof handle_);
    close(up[0]);
  }

  [[nodiscard]] const gshmem_ipc_handle_t& handle() const { return handle_; }
  [[nodiscard]] pid_t pid() const { return pid_; }

  void end() const {
    close(leash_);
    siginfo_t ending{};
    assert_int_equal(waitid(P_PID, pid_, &ending, WEXITED | WNOWAIT), 0);
  }
  void reap() const { assert_int_equal(waitpid(pid_, nullptr, 0), pid_); }

 private:
  pid_t pid_;
  int leash_;
  gshmem_ipc_handle_t handle_{};
};

void a_handle_needs_a_living_process_of_this_host(void** /*state*/) {
  const LoneExporter exporter;
  const auto changed = [&](auto change) {
    auto contents = std::bit_cast<HandleContents>(exporter.handle());
    change(contents);
    return import_of(contents.sealed());
  };
  assert_fails(GSHMEM_ERR_ARGUMENT, "on elsewhere: another host", changed([](auto& contents) {
                 ++contents.exporter.boot;
                 contents.host = {"elsewhere"};
               }));
  assert_fails(GSHMEM_ERR_UNSUPPORTED, "has version 2",
               changed([](auto& contents) { contents.version = 2; }));
  assert_fails(GSHMEM_ERR_ARGUMENT, "outside its allocation",
               changed([](auto& contents) { contents.offset = contents.allocation_bytes + 1; }));
  assert_fails(GSHMEM_ERR_ARGUMENT, "outside its allocation",
               changed([](auto& contents) { contents.bytes = SIZE_MAX; }));
  // An earlier process with the same pid.
  assert_fails(GSHMEM_ERR_ARGUMENT, "has ended",
               changed([](auto& contents) { --contents.exporter.start_time; }));
  ForkedJob{.n_pes = 1}.run([&] {
    assert_ok(import_of(exporter.handle()));
    finish_test_job();
  });

  const std::string named = "exported the handle (pid " + std::to_string(exporter.pid()) + " on ";
  exporter.end();
  assert_fails(GSHMEM_ERR_ARGUMENT, named.c_str(), import_of(exporter.handle()));
  exporter.reap();
  assert_fails(GSHMEM_ERR_ARGUMENT, "has ended", import_of(exporter.handle()));
}

// Two PEs, each on the first of the test GPUs that it sees. `failure` is null for success.
void expect_between(std::array<const char*, 2> visible, const char* access, const char* failure) {
  if (test_runtime() == nullptr) not_applicable();
  ForkedJob{.n_pes = 2}.run([&] {
    setenv("GSHMEM_TEST_VISIBLE_GPUS", visible.at(here->me), 1);
    setenv("GSHMEM_TEST_PEER_ACCESS", access, 1);
    assert_ok(gshmem_gpu_select(here->job, 0));
    {
      const Filled memory(size);
      const gshmem_ipc_handle_t handle = of_next_pe(exported(memory.data(), size));
      // PE 0 alone imports, so PE 1 must learn of a failure from it.
      void* buffer = here->me == 1 ? memory.data() : nullptr;
      std::array<void*, 2> addresses{};
      const gshmem_status_t expected = failure != nullptr ? GSHMEM_ERR_GPU : GSHMEM_OK;
      for (const char* text : {failure, "from GPU 7e570000000000000000000000000002 of pid"}) {
        assert_fails(expected, failure != nullptr ? text : "",
                     gshmem_ipc_exchange(here->world, &buffer, &size, 1, addresses.data()));
      }
      if (failure == nullptr) assert_bytes(addresses[1], pattern(1, size).data(), size);
      assert_fails(expected, failure != nullptr ? failure : "", import_of(handle));
      assert_bytes(memory.data(), pattern(here->me, size).data(), size);
    }
    finish_test_job();
  });
}

void gpus_are_matched_by_uuid(void** /*state*/) {
  expect_between({"1", "2"}, "works", nullptr);
  expect_between({"1,2", "2,1"}, "works", nullptr);
  expect_between({"2,0", "2"}, "none", nullptr);
  expect_between({"1", "2"}, "none", "no peer access");
}

void a_gpu_has_other_numbers_in_other_processes(void** /*state*/) {
  if (test_runtime() == nullptr) not_applicable();
  ForkedJob{.n_pes = 2}.run([&] {
    setenv("GSHMEM_TEST_VISIBLE_GPUS", here->me == 0 ? "2,0" : "0,2", 1);
    setenv("GSHMEM_TEST_PEER_ACCESS", "none", 1);
    assert_ok(gshmem_gpu_select(here->job, here->me));
    {
      const Filled memory(size);
      test_runtime()->make_current(1 - here->me);  // the memory's GPU counts, not the current one
      const gshmem_ipc_handle_t handle = of_next_pe(exported(memory.data(), size));
      assert_fails(GSHMEM_ERR_GPU, "no peer access", import_of(handle));
      test_runtime()->make_current(here->me);
      assert_ok(import_of(handle));
    }
    finish_test_job();
  });
}

void broken_peer_access_is_found(void** /*state*/) {
  expect_between({"1", "2"}, "garbles", "advertised but does not work: a test read gave wrong");
  expect_between({"1", "2"}, "hangs", "advertised but does not work: a test read did not end");
}

}  // namespace
}  // namespace gshmem::test

int main() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  if (!children_have_gpu()) return exit_skipped;
  const CMUnitTest tests[] = {cmocka_unit_test(a_handle_needs_a_living_process_of_this_host),
                              cmocka_unit_test(gpus_are_matched_by_uuid),
                              cmocka_unit_test(a_gpu_has_other_numbers_in_other_processes),
                              cmocka_unit_test(broken_peer_access_is_found)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
