#include "harness/job.hpp"

#include <chrono>
#include <cstring>
#include <thread>

namespace gshmem::test {

gshmem_options_t solo_options() {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.n_pes = 1;
  options.settings = "gpu=current";  // its own local rank, 0, would lead to another GPU
  options.allgather = [](const void* mine, void* all, size_t bytes, void*) {
    std::memcpy(all, mine, bytes);
    return 0;
  };
  return options;
}

uint64_t sum_over_pes(uint64_t value) {
  assert_ok(gshmem_reduce(here->world, &value, &value, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM));
  return value;
}

void dawdle(int microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

void on_threads(int count, const std::function<void(int thread)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back([&work, thread] {
      use_own_gpu();
      work(thread);
    });
  }
}

}  // namespace gshmem::test
