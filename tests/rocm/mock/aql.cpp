// The packets of a compute queue, as the HSA specification and AMD's extensions define them.
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstring>

#include "events.hpp"
#include "fault.hpp"
#include "kernels.hpp"
#include "page_table.hpp"
#include "queue.hpp"

namespace gshmem::mock {
namespace {

union Packet {
  hsa_amd_vendor_packet_header_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  hsa_amd_barrier_value_packet_t value_barrier;
};

// The runtime sends PM4 commands only to flush caches, and there are none.
constexpr uint8_t pm4_format = 1;

void await(int gpu, hsa_signal_t signal, uint32_t condition, int64_t wanted, int64_t mask) {
  if (signal.handle == 0) return;
  const auto& state = gpu_object<amd_signal_t>(gpu, signal.handle);
  Backoff backoff;
  while (!meets(__atomic_load_n(&state.value, __ATOMIC_ACQUIRE) & mask, condition, wanted)) {
    backoff.pause();
  }
}

void execute(int gpu, const Packet& packet, unsigned type) {
  const bool is_vendors = type == HSA_PACKET_TYPE_VENDOR_SPECIFIC;
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    run_kernel(gpu, packet.dispatch.kernel_object,
               reinterpret_cast<uint64_t>(packet.dispatch.kernarg_address));
  } else if (type == HSA_PACKET_TYPE_BARRIER_AND) {
    for (const hsa_signal_t signal : packet.barrier.dep_signal) {
      await(gpu, signal, HSA_SIGNAL_CONDITION_EQ, 0, -1);
    }
  } else if (is_vendors && packet.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE) {
    const hsa_amd_barrier_value_packet_t& barrier = packet.value_barrier;
    await(gpu, barrier.signal, barrier.cond, barrier.value, barrier.mask);
  } else if (!is_vendors || packet.header.AmdFormat != pm4_format) {
    fault("unknown AQL packet of type ", type, " and format ", +packet.header.AmdFormat);
  }
}

void complete(int gpu, hsa_signal_t signal, uint64_t start_time) {
  if (signal.handle == 0) return;
  auto& state = gpu_object<amd_signal_t>(gpu, signal.handle);
  // The runtime may free the signal as soon as it falls.
  const bool interrupts = state.event_mailbox_ptr != 0;
  const uint32_t event = state.event_id;
  state.start_ts = start_time;
  state.end_ts = gpu_clock();
  __atomic_fetch_sub(&state.value, 1, __ATOMIC_SEQ_CST);
  if (interrupts) Events::of_process().set(event);
}

}  // namespace

bool meets(int64_t value, uint32_t condition, int64_t wanted) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ: return value == wanted;
    case HSA_SIGNAL_CONDITION_NE: return value != wanted;
    case HSA_SIGNAL_CONDITION_LT: return value < wanted;
    default: return value >= wanted;
  }
}

bool run_aql_packet(const Ring& ring) {
  auto& slot = *reinterpret_cast<Packet*>(ring.start + *ring.read * sizeof(Packet) % ring.bytes);
  const unsigned type = __atomic_load_n(&slot.header.header, __ATOMIC_ACQUIRE) & 0xffU;
  if (type == HSA_PACKET_TYPE_INVALID) return false;
  const Packet packet = slot;
  const uint64_t start_time = gpu_clock();
  execute(ring.gpu, packet, type);
  __atomic_store_n(&slot.header.header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
  __atomic_fetch_add(ring.read, 1, __ATOMIC_RELEASE);
  // Every kind of packet has it in the same place.
  complete(ring.gpu, packet.dispatch.completion_signal, start_time);
  return true;
}

}  // namespace gshmem::mock
