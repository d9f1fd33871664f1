// One PE runs short of something. All get an error, none gets a signal, and the job goes on.
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <csignal>

#include "harness/forked_job.hpp"

namespace gshmem::test {
namespace {

constexpr size_t mib = size_t{1} << 20U;

// Holds PE 1 to a limit while it lives.
class Limit {
 public:
  Limit(int resource, rlim_t value) : resource_(resource) {
    assert_int_equal(getrlimit(resource, &before_), 0);
    const rlimit lowered{value, before_.rlim_max};
    if (here->me == 1) assert_int_equal(setrlimit(resource, &lowered), 0);
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

void assert_allocation_works(size_t bytes) {
  const Symmetric<int> block(bytes / sizeof(int));
  const size_t last = bytes / sizeof(int) - 1;
  assert_ok(gshmem_put(here->ctx, block + last, &here->me, sizeof here->me, here->next));
  barrier();
  assert_int_equal(block.read(last), here->previous);
}

// Shared memory counts as a file. So does the memory of the test driver, which heeds no limit.
void memory_runs_out_on_one_pe(void**) {
  for (const gshmem_space_t space : {GSHMEM_SPACE_HOST, GSHMEM_SPACE_GPU, GSHMEM_SPACE_PINNED}) {
    ForkedJob{.space = space}.run([] {
      {
        if (here->space == GSHMEM_SPACE_GPU) (void)signal(SIGXFSZ, SIG_IGN);
        const Limit limit(RLIMIT_FSIZE, 16 * mib);
        void* block = &block;
        assert_fails(GSHMEM_ERR_NO_MEMORY, "PE 1",
                     gshmem_malloc(here->job, here->space, 32 * mib, &block));
        assert_null(block);
        assert_int_equal(sum_over_pes(1), here->n_pes);
      }
      assert_allocation_works(64);
      assert_allocation_works(32 * mib);
      finish_test_job();
    });
  }
}

// Whether the call needs a new descriptor is the library's business, but the PEs must agree.
void descriptors_run_out_on_one_pe(void**) {
  for (const gshmem_space_t space : {GSHMEM_SPACE_HOST, GSHMEM_SPACE_PINNED}) {
    ForkedJob{.space = space}.run([] {
      {
        const Limit limit(RLIMIT_NOFILE, 3);
        void* block = nullptr;
        const gshmem_status_t status = gshmem_malloc(here->job, here->space, 8 * mib, &block);
        assert_int_equal(sum_over_pes(status), status * here->n_pes);
      }
      assert_allocation_works(8 * mib);
      finish_test_job();
    });
  }
}

void one_pe_cannot_pin_memory(void**) {
  ForkedJob{.space = GSHMEM_SPACE_PINNED}.run([] {
    void* first = symmetric_zeros(64);
    if (here->me == 1) setenv("GSHMEM_TEST_GPU_FAULT", "1", 1);
    void* block = &block;
    assert_fails(GSHMEM_ERR_GPU, "at fault",
                 gshmem_malloc(here->job, here->space, 8 * mib, &block));
    assert_null(block);
    free_symmetric(first);
    unsetenv("GSHMEM_TEST_GPU_FAULT");
    assert_allocation_works(8 * mib);
    finish_test_job();
  });
}

// Batch systems set such a limit. The heaps and the application share it as they need.
void a_job_starts_in_a_small_address_space(void**) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();
#endif
  ForkedJob{.n_pes = 1}.run([] {
    finish_test_job();
    const rlimit limit{768 * mib, 768 * mib};
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
    ForkedJob{.n_pes = 4}.run([] {
      assert_allocation_works(768 * mib / 2 / 4);
      std::array<void*, 96> blocks{};  // they fit only if they lie side by side
      for (void*& block : blocks) assert_ok(gshmem_malloc(here->job, here->space, mib, &block));
      for (void* block : blocks) assert_ok(gshmem_free(here->job, block));
      void* block = nullptr;
      for (const size_t bytes : {190 * mib, 1024 * mib}) {
        assert_fails(GSHMEM_ERR_NO_MEMORY, "ulimit -v",
                     gshmem_malloc(here->job, here->space, bytes, &block));
      }
      assert_ptr_not_equal(mmap(nullptr, 400 * mib, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                           MAP_FAILED);
      finish_test_job();
    });
  });
}

const CMUnitTest tests[] = {
    cmocka_unit_test(memory_runs_out_on_one_pe),
    cmocka_unit_test(descriptors_run_out_on_one_pe),
    cmocka_unit_test(one_pe_cannot_pin_memory),
    cmocka_unit_test(a_job_starts_in_a_small_address_space),
};

}  // namespace
}  // namespace gshmem::test

int main() { return cmocka_run_group_tests(gshmem::test::tests, nullptr, nullptr); }
