// SPDX-License-Identifier: MIT
// Gathering and scattering cells by a group of threads, as plain bytes or as packets.
#pragma once

#include <gshmem/device/copy.hpp>

namespace gshmem::detail {

// Some cells of an array in global memory.
struct CellList {
  char* base;
  size_t stride;
  const uint64_t* indices = nullptr;  // null if they are the first ones, in their order

  [[nodiscard]] GSHMEM_DEVICE uint64_t index(unsigned i) const {
    return indices != nullptr ? *in_global_memory(indices + i) : i;
  }
  [[nodiscard]] GSHMEM_DEVICE char* at(uint64_t index) const {
    return global_address(address_of(base) + index * stride);
  }
};

// Calls `put(dest cell, word, get(source cell, word))` for the group's share of the words, until
// one returns false. A thread loads several indices, then their words, and only then stores.
template <class Group, class Get, class Put>
GSHMEM_DEVICE bool for_each_word(Group group, CellList dest, CellList source, unsigned cells,
                                 unsigned words, Get get, Put put) {
  constexpr unsigned depth = (GSHMEM_COPY_DEPTH + 1) / 2;
  const unsigned total = cells * words;
  bool goes_on = true;
  GSHMEM_NO_UNROLL
  for (unsigned first = group.rank(); goes_on && first < total; first += depth * group.size()) {
    uint64_t from[depth];
    uint64_t to[depth];
    unsigned word[depth];
    decltype(get(nullptr, 0)) held[depth];
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      const unsigned wanted = first + k * group.size();
      const unsigned number = wanted < total ? wanted : first;
      word[k] = number % words;
      from[k] = source.index(number / words);
      to[k] = dest.index(number / words);
    }
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) held[k] = get(source.at(from[k]), word[k]);
    GSHMEM_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      if (first + k * group.size() < total && !put(dest.at(to[k]), word[k], held[k]))
        goes_on = false;
    }
  }
  return goes_on;
}

// `cells` times `bytes` is below 2 GiB.
template <class Group>
GSHMEM_DEVICE void copy_cells(Group group, CellList dest, CellList source, unsigned cells,
                              unsigned bytes) {
  const uintptr_t bits =
      address_of(dest.base) | address_of(source.base) | dest.stride | source.stride | bytes;
  with_width<8>(bits, [&](auto width) {
    constexpr unsigned size = decltype(width)::value;
    for_each_word(
        group, dest, source, cells, bytes / size,
        [](const char* cell, unsigned word) { return read<size>(cell + word * size); },
        [](char* cell, unsigned word, Chunk<size> value) {
          write(cell + word * size, value);
          return true;
        });
  });
}

// A packet is a word of 64 bits, with a stamp above 4 bytes of data. Whoever sees the stamp has the
// data.
template <class Group>
GSHMEM_DEVICE void send_packets(Group group, char* packets, CellList source, unsigned cells,
                                unsigned bytes, uint32_t stamp) {
  for_each_word(
      group, {packets, 2 * size_t{bytes}}, source, cells, bytes / 4,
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
  return for_each_word(
      group, dest, {packets, 2 * size_t{bytes}}, cells, bytes / 4,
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
