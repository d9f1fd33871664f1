// SPDX-License-Identifier: MIT
// Gathering and scattering cells by a group of threads, as plain bytes or as packets.
#pragma once

#include <gshmem/device/copy.hpp>
#include <gshmem/device/halo_layout.hpp>

namespace gshmem::detail {

// The words that a thread keeps in flight. Each has an index too, and so takes more registers than
// one of a plain copy. Packets are for latency, to which every instruction adds.
inline constexpr bool has_deep_loops = GSHMEM_COPY_DEPTH > 4;
inline constexpr unsigned cell_depth = has_deep_loops ? GSHMEM_COPY_DEPTH : 2;
inline constexpr unsigned packet_depth = has_deep_loops ? 2 : 1;

// Some cells of an array in global memory.
struct CellList {
  char* base;
  size_t stride;
  const uint64_t* indices = nullptr;  // null if they are the first ones, in their order
  CellRuns runs{UINT8_MAX, 0};

  [[nodiscard]] GSHMEM_DEVICE uint64_t index(unsigned i) const {
    return indices != nullptr ? *in_global_memory(indices + i) : i;
  }
  [[nodiscard]] GSHMEM_DEVICE char* at(uint64_t index) const {
    return global_address(address_of(base) + index * stride);
  }
};

// Calls `put(dest run, word, get(source run, word))` for the group's share of the words, until one
// returns false. A thread loads several indices, then their words, and only then stores.
template <unsigned depth, class Group, class Get, class Put>
GSHMEM_DEVICE bool for_each_word(Group group, CellList dest, CellList source, unsigned cells,
                                 unsigned run_shift, unsigned words, Get get, Put put) {
  const unsigned total = (cells >> run_shift) * words;
  bool goes_on = true;
  GSHMEM_NO_UNROLL
  for (unsigned first = group.rank(); goes_on && first < total; first += depth * group.size()) {
    const auto number = [&](unsigned k) {
      return first + k * group.size() < total ? first + k * group.size() : first;
    };
    const auto cell = [&](unsigned k) { return number(k) / words << run_shift; };
    uint64_t indices[depth];
    decltype(get(nullptr, 0)) held[depth];
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) indices[k] = source.index(cell(k));
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      held[k] = get(source.at(indices[k]), number(k) % words);
      indices[k] = dest.index(cell(k));
    }
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      if (first + k * group.size() < total && !put(dest.at(indices[k]), number(k) % words, held[k]))
        goes_on = false;
    }
  }
  return goes_on;
}

// `cells` times `bytes` is below 2 GiB. One of the lists has runs that divide `cells`.
template <class Group>
GSHMEM_DEVICE void copy_cells(Group group, CellList dest, CellList source, unsigned cells,
                              unsigned bytes) {
  const bool are_whole = dest.stride == bytes && source.stride == bytes;
  const unsigned shift = are_whole ? smaller(dest.runs.shift, source.runs.shift) : 0;
  const uintptr_t steps = are_whole ? (dest.runs.start_bits | source.runs.start_bits) * bytes
                                    : dest.stride | source.stride;
  const uintptr_t bits = address_of(dest.base) | address_of(source.base) | steps | bytes << shift;
  with_width<has_deep_loops ? 16 : 8>(bits, [&](auto width) {
    constexpr unsigned size = decltype(width)::value;
    for_each_word<cell_depth>(
        group, dest, source, cells, shift, (bytes << shift) / size,
        [](const char* run, unsigned word) { return read<size>(run + word * size); },
        [](char* run, unsigned word, Chunk<size> value) {
          write(run + word * size, value);
          return true;
        });
  });
}

// A packet is a word of 64 bits, with a stamp above 4 bytes of data. Whoever sees the stamp has the
// data.
template <class Group>
GSHMEM_DEVICE void send_packets(Group group, char* packets, CellList source, unsigned cells,
                                unsigned bytes, uint32_t stamp) {
  for_each_word<packet_depth>(
      group, {packets, 2 * size_t{bytes}}, source, cells, 0, bytes / 4,
      [](const char* cell, unsigned word) { return read<4>(cell + 4 * word).words[0]; },
      [&](char* cell, unsigned word, uint32_t data) {
        store<Order::relaxed>(reinterpret_cast<uint64_t*>(cell) + word,
                              uint64_t{stamp} << 32 | data);
        return true;
      });
}

// Whether all of this thread's packets have come. If not, call it again.
template <class Group>
GSHMEM_DEVICE bool receive_packets(Group group, CellList dest, char* packets, unsigned cells,
                                   unsigned bytes, uint32_t stamp) {
  return for_each_word<packet_depth>(
      group, dest, {packets, 2 * size_t{bytes}}, cells, 0, bytes / 4,
      [](const char* cell, unsigned word) {
        return load<Order::relaxed>(reinterpret_cast<const uint64_t*>(cell) + word);
      },
      [&](char* cell, unsigned word, uint64_t packet) {
        if (packet >> 32 != stamp) return false;
        write(cell + 4 * word, Chunk<4>{{static_cast<uint32_t>(packet)}});
        return true;
      });
}

}  // namespace gshmem::detail
