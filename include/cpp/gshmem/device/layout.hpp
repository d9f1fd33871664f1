// SPDX-License-Identifier: MIT
// What kernels and the library both read. All of it is ABI: a change needs a new layout_version,
// and the library goes on serving the old one from scratch memory of its own.
#pragma once

#include <gshmem/detail/compiler.hpp>

namespace gshmem::detail {

inline constexpr int layout_version = 1;

inline constexpr int max_radix = 32;
inline constexpr int max_levels = 32;

enum class Fault : int32_t {
  described_by_host,
  pe_out_of_range,
  not_symmetric,
  misaligned,
  bad_operation,
  does_not_fit,
  sizes_differ,
  not_coherent,
  route_left_out
};

// Why the job failed, in pinned memory that all PEs of a node share. The first to claim it writes.
struct Alarm {
  enum : uint32_t { quiet, claimed, raised };
  uint32_t state;
  Fault fault;
  int32_t reporter;  // a PE of the job
  int32_t target;    // a PE of the team
  uint64_t address;
  uint64_t bytes;
};

// What a wait lacks. Without an address it is a member: see awaited_member().
struct AwaitedWord {
  const void* address;
  uint64_t value;
  uint64_t seen;
  uint16_t cmp;
  uint16_t is_signed;
};

// A PE's clock for the waits of its kernels, and room for a note from one, in pinned memory.
struct WatchdogState {
  enum : uint32_t { tick = 256, never = UINT32_MAX };
  uint32_t now;          // rises by `tick`
  uint32_t first_note;   // the age at which a wait tries to leave one
  uint32_t later_notes;  // and from which it keeps trying
  uint32_t last_waiting;

  uint32_t state;  // as an alarm's, but the host makes it quiet again
  uint32_t age;
  AwaitedWord word;
  int32_t pe;  // of the job
  uint32_t may_relay;
};

// A symmetric range, and where each member's copy is mapped: at 0 if it is not.
struct Region {
  uintptr_t base;
  size_t bytes;
  const uintptr_t* peers;
};

enum RegionIndex { gpu_region, pinned_region, scratch_region, region_count };

struct alignas(16) Span {
  uintptr_t base;
  size_t bytes;
};

// One of a list. A record that is not in use has no bytes.
struct Window {
  Span own;
  Span beyond;  // addresses that stand for all offsets, if the own buffer is not the longest
  const uintptr_t* peers;
  const uintptr_t* sizes;
  uint32_t alignment;  // of every member's buffer, up to 16
  uint32_t coherent;
  const Window* next;
};

struct MailboxKey;
struct QueueEntrance;
struct TeamMemory;

// This PE's end of the channel to one member of its group.
struct Link {
  TeamMemory* memory;  // null if it is not mapped
  uint64_t epoch;      // group barriers so far
};

struct Level {
  Link links[max_radix];
  int32_t pes[max_radix];
  int32_t size;
  int32_t index;
};

struct alignas(64) Flag {
  uint64_t epoch;
};

// Payload that all members together can send this PE in one exchange of packets, and the most that
// is worth sending to one: beyond it, two group barriers cost less than doubling the bytes.
inline constexpr size_t packet_budget = size_t{64} << 10;
inline constexpr size_t packet_limit = size_t{16} << 10;
inline constexpr size_t stage_size = size_t{768} << 10;

struct TeamState {
  Region regions[region_count];
  const Window* windows;
  Alarm* alarm;
  const size_t* extents;  // the bytes in use of the GPU and the pinned region
  QueueEntrance* proxy;
  MailboxKey* mailbox;  // null if the job has no network
  const int32_t* job_pes;
  uint8_t remote;        // some member is not mapped
  uint8_t nic_atomics;   // so a processor's own would not be atomic with them
  uint8_t host_atomics;  // the GPU's updates of pinned memory are atomic with all others
  int32_t job_pe;
  int32_t radix;
  int32_t n_levels;
  int32_t reaches_top;
  uint32_t packet_epoch;
  Level levels[max_levels];
  WatchdogState* watchdog;
};

// A team's share of a PE's GPU memory. Peers write all but `state`.
struct TeamMemory {
  TeamState state;
  struct {
    uint64_t bytes, offset, total;
  } collect;
  Flag flags[max_levels][max_radix];
  alignas(256) uint64_t packets[2][packet_budget / 4];
  alignas(256) char stages[2][stage_size];
};

// What a kernel gets by value. It repeats what the fast paths need, which saves them a load.
struct Handle {
  TeamMemory* memory;
  Region heap;  // or a window. If the GPU heap came later: no bytes, but a table that can be read
  size_t
      plain_bytes;  // those of `heap` if it is coherent, aligned and the GPU's to update, or else 0
  int32_t my_pe;
  int32_t n_pes;
  uint16_t flat;          // one group, all of it mapped
  uint16_t remote;        // some member is not mapped
  uint32_t packet_bytes;  // the most that a member sends another as packets; 0 unless flat
};

struct WindowHandle {
  Handle handle;
  Span own;
  uintptr_t beyond;
};

}  // namespace gshmem::detail
