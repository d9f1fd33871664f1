// The packets of a copy engine's queue, as far as the runtime uses them.
#include "events.hpp"
#include "fault.hpp"
#include "page_table.hpp"
#include "queue.hpp"

namespace gshmem::mock {
namespace {

// An operation, with its sub-operation in the upper byte.
enum Operation : uint16_t {
  no_operation = 0,
  copy_linear = 1,
  fence = 5,
  trap = 6,
  poll = 8,
  atomic_add = 10,
  fill = 11,
  write_timestamp = 13 | 2U << 8U,
  flush_caches = 17 | 1U << 8U,
};

// Counts are stored less one.
constexpr uint32_t count_mask = (1U << 30U) - 1;
// Without it a poll is of a register, which the runtime uses to flush the host's writes.
constexpr uint32_t polls_memory = 1U << 31U;

// Returns the packet's length in words.
unsigned execute(int gpu, const uint32_t* words) {
  const auto wide = [&](int at) { return words[at] | uint64_t{words[at + 1]} << 32U; };
  switch (static_cast<uint16_t>(words[0])) {
    case no_operation: return 1;
    case copy_linear: gpu_copy(gpu, wide(5), wide(3), (words[1] & count_mask) + 1); return 7;
    case fence:
      __atomic_store_n(&gpu_object<uint32_t>(gpu, wide(1)), words[3], __ATOMIC_RELEASE);
      return 4;
    case trap: Events::of_process().set(words[1]); return 2;
    case poll:
      if ((words[0] & polls_memory) != 0) {
        const auto* word = &gpu_object<uint32_t>(gpu, wide(1));
        Backoff backoff;
        while ((__atomic_load_n(word, __ATOMIC_ACQUIRE) & words[4]) != words[3]) backoff.pause();
      }
      return 6;
    case atomic_add:
      __atomic_fetch_add(&gpu_object<uint64_t>(gpu, wide(1)), wide(3), __ATOMIC_SEQ_CST);
      return 8;
    case fill:
      gpu_fill(gpu, wide(1), (words[4] & count_mask) + sizeof *words, &words[3], sizeof *words);
      return 5;
    case write_timestamp: gpu_object<uint64_t>(gpu, wide(1)) = gpu_clock(); return 3;
    case flush_caches: return 5;
    default: fault("unknown SDMA packet 0x", std::hex, words[0]);
  }
}

}  // namespace

// No packet wraps around the end of the ring.
bool run_sdma_packet(const Ring& ring) {
  current_work = "a copy engine";
  const auto* words = reinterpret_cast<const uint32_t*>(ring.start + *ring.read % ring.bytes);
  __atomic_fetch_add(ring.read, execute(ring.gpu, words) * sizeof *words, __ATOMIC_RELEASE);
  return true;
}

}  // namespace gshmem::mock
