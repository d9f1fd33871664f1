// Hardware queues. Each is a thread that runs one packet at a time to its end, so a packet that
// waits holds up all behind it, whichever stream they came from.
#pragma once

#include <linux/kfd_ioctl.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace gshmem::mock {

// The ring and its two counters, which count packets for AQL and bytes for SDMA.
struct Ring {
  int gpu;
  char* start;
  uint64_t bytes;
  uint64_t* read;
  const uint64_t* written;
};

// These run the ring's next packet. They return false if the runtime is still writing it.
bool run_aql_packet(const Ring& ring);
bool run_sdma_packet(const Ring& ring);

// Whether a signal's value meets an hsa_signal_condition_t.
bool meets(int64_t value, uint32_t condition, int64_t wanted);

// For a thread of the host: starts the queues that have work, and asks again after each packet.
void sleep_until(const std::function<bool()>& is_done);

void create_queue(int gpu, kfd_ioctl_create_queue_args& request);
void destroy_queue(uint32_t id);

// The clock of the GPUs' timestamps.
inline constexpr uint64_t gpu_clock_khz = 100'000;
uint64_t gpu_clock();

// For a GPU's thread that polls. It sleeps, and longer as the wait goes on: the runtime's threads
// spin, and would keep a processor that was only yielded to them.
class Backoff {
 public:
  void pause();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace gshmem::mock
