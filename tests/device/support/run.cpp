#include "device/support/run.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace gshmem::test {

unsigned scaled(unsigned full) {
  return std::max<uint64_t>(1, uint64_t{full} * test_percent() / 100);
}

unsigned scaled(unsigned full, const Crew& crew) {
  return std::max(1U, scaled(full * crew.percent) / 100);
}

Watchdog::Watchdog(gshmem_job_t job)
    : thread_([this, job] {
        const std::chrono::seconds limit(seconds_before_a_hang_fails());
        std::unique_lock lock(mutex_);
        if (wake_.wait_for(lock, limit, [this] { return done_; })) return;
        print_error("PE %d: a kernel missed its deadline\n", here->me);
        gshmem_abort(job, "a kernel missed its deadline");
      }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void check_expectations(const Crew& crew) {
  if (const uint32_t line = std::exchange(*failed_line(), 0); line != 0) {
    fail_msg("%s: line %u of the kernel's header in kernels/ does not hold", crew.name, line);
  }
}

SpareJob::SpareJob(size_t heap_size) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.heap_size = heap_size;
  assert_ok(gshmem_init(&options, &job_));
}

// The barrier keeps this PE's memory in place until no kernel uses it, also in a failed job.
SpareJob::~SpareJob() {
  barrier();
  const gshmem_status_t state = gshmem_check(job_);
  assert_int_equal(gshmem_finalize(job_), state);
}

}  // namespace gshmem::test
