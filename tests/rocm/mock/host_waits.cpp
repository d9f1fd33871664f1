// HIP spins while it waits for a GPU. Here that would take the processors from the GPU's threads,
// so it sleeps instead.
#include <hsa/hsa.h>

#include "interpose.hpp"
#include "queue.hpp"

// The mock's system clock ticks in nanoseconds.
GSHMEM_INTERPOSED hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal,
                                                               hsa_signal_condition_t condition,
                                                               hsa_signal_value_t compare_value,
                                                               uint64_t timeout_hint,
                                                               hsa_wait_state_t wait_state_hint) {
  using namespace gshmem::mock;
  const auto start = std::chrono::steady_clock::now();
  hsa_signal_value_t value = 0;
  sleep_until([&] {
    value = GSHMEM_NEXT_IN("libhsa-runtime64.so.1", hsa_signal_wait_scacquire)(
        signal, condition, compare_value, 0, wait_state_hint);
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    return meets(value, condition, compare_value) ||
           static_cast<uint64_t>(waited.count()) >= timeout_hint;
  });
  return value;
}
