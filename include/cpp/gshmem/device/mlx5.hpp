// SPDX-License-Identifier: MIT
// All that kernels know of an mlx5 NIC: its entries, its doorbell and its completions. The formats
// are those of rdma-core's <infiniband/mlx5dv.h>, and the tests compare the two.
#pragma once

#include <gshmem/device/nic_layout.hpp>
#include <gshmem/device/vendor.hpp>

namespace gshmem::detail::mlx5 {

// Every entry of ours fits into one of the ring's blocks, and so has exactly one completion.
inline constexpr size_t entry_bytes = 64;

// The NIC's numbers are big-endian, and a GPU's are not.
GSHMEM_DEVICE uint32_t swapped(uint32_t value) {
  return value << 24 | (value & 0xff00) << 8 | (value >> 8 & 0xff00) | value >> 24;
}
GSHMEM_DEVICE uint64_t fields(uint32_t first, uint32_t second) {
  return uint64_t{swapped(second)} << 32 | swapped(first);
}
GSHMEM_DEVICE uint64_t field(uint64_t value) {
  return fields(static_cast<uint32_t>(value >> 32), static_cast<uint32_t>(value));
}

GSHMEM_DEVICE uint64_t* entry_at(const Rings& rings, uint64_t number) {
  return reinterpret_cast<uint64_t*>(rings.entries +
                                     (number & (rings.entry_count - 1)) * entry_bytes);
}

// Writes segments of 16 bytes: control, remote address, then inline data, or the operands of an
// atomic and the local address. Returns the first word, with which the doorbell is rung.
GSHMEM_DEVICE uint64_t write_entry(const Rings& rings, uint64_t number, const Work& work) {
  enum : uint32_t { rdma_write = 0x08, rdma_read = 0x10, atomic_cs = 0x11, atomic_fa = 0x12 };
  constexpr uint32_t wants_completion = 2 << 2;
  constexpr uint32_t is_inline = 0x80000000;

  uint64_t* words = entry_at(rings, number);
  uint32_t opcode = work.kind == Work::read ? rdma_read : rdma_write;
  uint32_t segments = 3;
  if (work.kind == Work::write_inline) {
    if (work.bytes > 12) segments = 4;
    const uint64_t* data = work.data;
    store_pair(words + 4, swapped(is_inline | work.bytes) | data[0] << 32,
               data[0] >> 32 | data[1] << 32);
    if (segments == 4) store_pair(words + 6, data[1] >> 32 | data[2] << 32, data[2] >> 32);
  } else {
    if (work.kind >= Work::fetch_add) {
      segments = 4;
      opcode = work.kind == Work::fetch_add ? atomic_fa : atomic_cs;
      store_pair(words + 4, field(work.data[0]), field(work.data[1]));
    }
    store_pair(words + 2 * (segments - 1), fields(work.bytes, work.local.key),
               field(work.local.address));
  }
  store_pair(words + 2, field(work.remote.address), fields(work.remote.key, 0));
  const uint64_t head =
      fields(static_cast<uint32_t>(number & 0xffff) << 8 | opcode, rings.number << 8 | segments);
  store_pair(words, head, fields(wants_completion, 0));
  return head;
}

// Unlike a relaxed store, which may be merged with another or repeated, this is made exactly once.
// PTX has it since CUDA 12.2. On AMD, a store at system scope to fine-grained memory is such a one.
GSHMEM_DEVICE void store_to_register(uint64_t* address, uint64_t value) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__) && \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202
  asm volatile("st.mmio.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
#else
  store<Order::relaxed>(address, value);
#endif
}

// Hands over the entries below `end`, of which the last has `head`. One caller at a time rings,
// on alternating sides, and has a fence before and after.
template <class Fence>
GSHMEM_DEVICE void ring(const Rings& rings, uint64_t end, uint64_t head, bool odd_side,
                        Fence fence) {
  // Those entries had to be complete to make room.
  const uint64_t seen = end > rings.depth ? end - rings.depth : 0;
  store<Order::relaxed>(rings.consumed, swapped(static_cast<uint32_t>(seen & 0xffffff)));
  store<Order::relaxed>(rings.posted, swapped(static_cast<uint32_t>(end & 0xffff)));
  fence();
  char* const side = rings.doorbell + (odd_side ? rings.doorbell_step : 0);
  store_to_register(reinterpret_cast<uint64_t*>(side), head);
}

// Whether an entry that has been written is complete. A failed one never is: the host reports it.
// The answer is no again once the completions have come round.
GSHMEM_DEVICE bool has_completed(const Rings& rings, uint64_t number) {
  const char* const end =
      rings.completions + ((number & (rings.completion_count - 1)) + 1) * rings.completion_bytes;
  // The entry's 16-bit number, a signature, then the opcode and the owner bit. Success is opcode 0.
  const uint32_t tail = swapped(load<Order::relaxed>(reinterpret_cast<const uint32_t*>(end) - 1));
  const uint32_t owner = (number & rings.completion_count) != 0 ? 1 : 0;
  return (tail & 0xffff00f1) == (static_cast<uint32_t>(number) << 16 | owner);
}

}  // namespace gshmem::detail::mlx5
