// SPDX-License-Identifier: MIT
// Translates a symmetric address to a member's copy, and checks it.
#pragma once

#include <gshmem/detail/shape.hpp>
#include <gshmem/device/alarm.hpp>

/// Define as 1 to have kernels check PEs, ranges and alignment. A bad call then does nothing and
/// makes the job fail with a message.
#ifndef GSHMEM_DEVICE_CHECKS
#define GSHMEM_DEVICE_CHECKS 0
#endif

namespace gshmem::detail {

inline constexpr bool checks_enabled = GSHMEM_DEVICE_CHECKS;

template <class Range>
GSHMEM_HOST_DEVICE bool contains(const Range& range, const void* address) {
  return address_of(address) - range.base < range.bytes;
}

GSHMEM_DEVICE bool in_plain_heap(const Handle& handle, const void* address) {
  return address_of(address) - handle.heap.base < handle.plain_bytes;
}

GSHMEM_DEVICE char* address_in(uintptr_t base, uintptr_t offset) {
  return global_address(base + offset);
}

// A symmetric address as an offset and the table of the members' bases; no table if it is none.
struct Symmetric {
  const uintptr_t* peers;
  uintptr_t offset;
  const Window* window = nullptr;
  uint64_t id = 0;

  // Whether collectives can work on the members' copies in place.
  [[nodiscard]] GSHMEM_DEVICE bool is_plain() const {
    return window == nullptr ? peers != nullptr
                             : !is_coarse() && in_global_memory(window)->alignment == 16;
  }
  [[nodiscard]] GSHMEM_DEVICE bool is_coarse() const {
    return window != nullptr && in_global_memory(window)->coherent == 0;
  }
};

GSHMEM_DEVICE Symmetric find_in_any_region(const TeamState& team, const void* address) {
  const TeamState& state = *in_global_memory(&team);
  GSHMEM_NO_UNROLL
  for (unsigned id = 0; id < region_count; ++id) {
    const Region& region = state.regions[id];
    if (!contains(region, address)) continue;
    return {region.peers, address_of(address) - region.base, nullptr, id};
  }
  GSHMEM_NO_UNROLL
  for (const Window* window = state.windows; window != nullptr;) {
    const Window& record = *in_global_memory(window);
    const Span span = contains(record.own, address) ? record.own : record.beyond;
    if (contains(span, address))
      return {record.peers, address_of(address) - span.base, window, record.id};
    window = record.next;
  }
  return {nullptr, 0};
}

GSHMEM_DEVICE Symmetric find_symmetric(const Handle& handle, const void* address) {
  if (__builtin_expect(contains(handle.heap, address), 1)) {
    if (handle.heap.peers == nullptr) __builtin_unreachable();
    return {handle.heap.peers, address_of(address) - handle.heap.base};
  }
  return find_in_any_region(handle.memory->state, address);
}

GSHMEM_DEVICE bool is_plain(const Handle& handle, const void* address) {
  return __builtin_expect(in_plain_heap(handle, address), 1) ||
         find_in_any_region(handle.memory->state, address).is_plain();
}

// A code for a plain address that is the same on every member, or 0 for any other address.
GSHMEM_DEVICE uint64_t place_of(const Handle& handle, const void* address) {
  constexpr int id_shift = 48;
  if (__builtin_expect(in_plain_heap(handle, address), 1)) {
    return (handle.heap_id + uint64_t{1}) << id_shift | (address_of(address) - handle.heap.base);
  }
  const Symmetric found = find_in_any_region(handle.memory->state, address);
  return found.is_plain() ? (found.id + 1) << id_shift | found.offset : 0;
}

// False, and the job has failed, unless member `pe` has the bytes with that alignment.
GSHMEM_DEVICE_OUTLINED inline bool check_range(const TeamState* state, const void* address,
                                               size_t bytes, int pe, size_t alignment) {
  const Symmetric found = find_in_any_region(*state, address);
  size_t extent = found.window != nullptr ? found.window->sizes[pe] : 0;
  for (int i = 0; i < region_count; ++i) {
    if (!contains(state->regions[i], address)) continue;
    extent =
        i == scratch_region ? state->regions[i].bytes : load<Order::relaxed>(state->extents + i);
  }
  const uintptr_t bits =
      address_of(address) | (found.window != nullptr ? found.window->alignment : 0);
  const bool aligned = bits % alignment == 0;
  if (aligned && found.peers != nullptr && found.offset <= extent &&
      bytes <= extent - found.offset) {
    return true;
  }
  raise(*state, aligned ? Fault::not_symmetric : Fault::misaligned, address, bytes, pe);
  return false;
}

// Always true when the checks are compiled out.
GSHMEM_DEVICE bool check_access(const Handle& handle, const void* address, size_t bytes, int pe,
                                size_t alignment = 1) {
  if constexpr (checks_enabled) {
    if (pe >= 0 && pe < handle.n_pes) {
      return check_range(&handle.memory->state, address, bytes, pe, alignment);
    }
    raise(handle, Fault::pe_out_of_range, address, bytes, pe);
    return false;
  }
  return true;
}

// False, and the job has failed, if the word is in memory that is coherent only between kernels.
GSHMEM_DEVICE_OUTLINED inline bool check_beyond_heap(const TeamState* state, const void* word) {
  if (!find_in_any_region(*state, word).is_coarse()) return true;
  raise(*state, Fault::not_coherent, word, 0, 0);
  return false;
}

GSHMEM_DEVICE bool check_coherent(const Handle& handle, const void* word) {
  return __builtin_expect(in_plain_heap(handle, word), 1) ||
         check_beyond_heap(&handle.memory->state, word);
}

GSHMEM_DEVICE bool check_transfer(const Handle& handle, const void* address, const Shape& shape,
                                  ptrdiff_t stride, int pe) {
  const Footprint touched = footprint(shape, stride);
  return shape.bytes() != 0 &&
         check_access(handle, advance(address, touched.begin), touched.bytes, pe);
}

// What a kernel does to another member's memory.
enum class Access { data, flag, update };

// Returned in place of an address. With the last, the member's memory is mapped too, so a later
// store could overtake the proxy.
enum Detour : uintptr_t { refused, by_proxy, by_proxy_and_wait };

// The address of `pe`'s copy, or a Detour.
GSHMEM_DEVICE_OUTLINED inline uintptr_t translate_slowly(const TeamState* state,
                                                         const void* address, int pe,
                                                         Access access) {
  const Symmetric found = find_in_any_region(*state, address);
  const uintptr_t base = found.peers != nullptr ? load_constant(found.peers + pe) : 0;
  if (found.peers == nullptr || (base == 0 && state->remote == 0)) {
    raise(*state, Fault::not_symmetric, address, 0, pe);
    return refused;
  }
  if (access != Access::data && found.is_coarse()) {
    raise(*state, Fault::not_coherent, address, 0, pe);
    return refused;
  }
  if (base == 0) return by_proxy;
  const bool is_cpus = access == Access::update && state->host_atomics == 0 &&
                       contains(state->regions[pinned_region], address);
  const bool is_nics = access != Access::data && state->nic_atomics != 0;
  const bool is_owners =
      access == Access::update && state->owners_update != 0 && state->job_pes[pe] != state->job_pe;
  return is_cpus || is_nics || is_owners ? by_proxy_and_wait : base + found.offset;
}

// What the handle itself knows of an address.
struct Shortcut {
  uintptr_t remote;
  bool applies;
};

// The base is loaded whether or not it applies, so that a loop of calls loads it once.
GSHMEM_DEVICE Shortcut find_shortcut(const Handle& handle, const void* address, int pe,
                                     Access access) {
  const uintptr_t base = load_constant(handle.heap.peers + pe);
  const uintptr_t offset = address_of(address) - handle.heap.base;
  const size_t bytes = access == Access::data ? handle.heap.bytes : handle.plain_bytes;
  return {base + offset, offset < bytes && base != 0};
}

GSHMEM_DEVICE uintptr_t translate(const Handle& handle, const void* address, int pe,
                                  Access access) {
  const Shortcut shortcut = find_shortcut(handle, address, pe, access);
  if (__builtin_expect(shortcut.applies, 1)) return shortcut.remote;
  return translate_slowly(&handle.memory->state, address, pe, access);
}

}  // namespace gshmem::detail
