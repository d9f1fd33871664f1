// SPDX-License-Identifier: MIT
// Small collectives of a flat team, without a fence or a meeting: each 8-byte word carries 4 bytes
// of data beside the number of the exchange, so whoever sees the number has the data.
//
// Every PE hears from every other in each exchange, so none gets more than one ahead, and two
// buffers used in turn are never overwritten unread.
#pragma once

#include <gshmem/device/executor.hpp>

namespace gshmem::detail {

// The payload of a slot: 32 packs are interleaved word by word, so that a wave's accesses coalesce.
GSHMEM_HOST_DEVICE constexpr uint32_t packet_slot_bytes(int n_pes) {
  return static_cast<uint32_t>(smaller(packet_limit, packet_budget / n_pes / 512 * 512));
}

GSHMEM_HOST_DEVICE bool fits_packets(const Handle& handle, const Call& call) {
  return !call.strided && call.shape.count <= handle.packet_bytes;
}

template <class Group>
class PacketExchange {
 public:
  GSHMEM_DEVICE PacketExchange(const Handle& handle, Group group)
      : handle_(handle), group_(group), memory_(*in_global_memory(handle.memory)) {}

  template <class R>
  GSHMEM_DEVICE bool run(R reducer, const Call& call) {
    group_.sync();
    epoch_ = memory_.state.packet_epoch + 1;
    if (!call.reduces() || !try_by_elements(reducer, call)) exchange_packs(reducer, call);
    if (!group_.all(ok_)) return false;
    if (__builtin_expect(epoch_ == UINT32_MAX, 0)) return restart_epochs(handle_, group_);
    if (group_.rank() == 0) memory_.state.packet_epoch = epoch_;
    return true;
  }

 private:
  static constexpr int heard_at_once = 4;

  template <class R>
  GSHMEM_DEVICE void exchange_packs(R reducer, const Call& call) {
    const auto bytes = static_cast<unsigned>(call.shape.count);
    GSHMEM_NO_UNROLL
    for (unsigned at = 16 * group_.rank(); at < bytes; at += 16 * group_.size()) {
      send(call, at, smaller(bytes - at, 16U));
    }
    GSHMEM_NO_UNROLL
    for (unsigned at = 16 * group_.rank(); at < bytes && ok_; at += 16 * group_.size()) {
      if (call.reduces()) {
        fold(reducer, call, at, smaller(bytes - at, 16U));
      } else {
        deliver(call, at, smaller(bytes - at, 16U));
      }
    }
  }

  // With few elements, a thread for each has less to do, and can listen to several PEs at once. The
  // packets are the same as for packs, so PEs may differ in the way that they take.
  template <class T, Op op>
  GSHMEM_DEVICE bool try_by_elements(Reducer<T, op> reducer, const Call& call) {
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      const auto bytes = static_cast<unsigned>(call.shape.count);
      const bool is_aligned = (address_of(call.dest) | address_of(call.source)) % 4 == 0;
      if (bytes > sizeof(T) * group_.size() || !is_aligned) return false;
      if (const unsigned at = sizeof(T) * group_.rank(); at < bytes) {
        fold_element(reducer, call, at, send_element<sizeof(T) / 4>(call, at));
      }
      return true;
    } else {
      return false;
    }
  }
  // A reducer chosen at run time has no element type.
  template <class R>
  GSHMEM_DEVICE static bool try_by_elements(R /*reducer*/, const Call& /*call*/) {
    return false;
  }

  // Returns this PE's own term.
  template <size_t Width>
  [[nodiscard]] GSHMEM_DEVICE Words<Width> send_element(const Call& call, unsigned at) const {
    const auto own = read_words<Width>(outgoing(call, handle_.my_pe, at));
    GSHMEM_NO_UNROLL
    for (int distance = 1; distance < handle_.n_pes; ++distance) {
      const int pe = pe_ahead(distance);
      const auto term = call.scatters() ? read_words<Width>(outgoing(call, pe, at)) : own;
      uint64_t* slot = words(memory_of(pe), handle_.my_pe, at);
      GSHMEM_UNROLL
      for (size_t w = 0; w < Width; ++w) store<Order::relaxed>(slot + 32 * w, stamped(term.at[w]));
    }
    return own;
  }

  // The terms of the PEs from `first` on. Each look is one trip to the cache for all of them.
  template <size_t Width>
  GSHMEM_DEVICE void receive_elements(Words<Width> (&terms)[heard_at_once], int first, unsigned at,
                                      const Words<Width>& own) {
    uint64_t seen[heard_at_once][Width] = {};
    const auto first_missing = [&] {
      int missing = heard_at_once;
      GSHMEM_UNROLL
      for (int k = heard_at_once - 1; k >= 0; --k) {
        if (seen[k][0] >> 32 != epoch_ || seen[k][Width - 1] >> 32 != epoch_) missing = k;
      }
      return missing;
    };
    const auto arrived = [&] {
      GSHMEM_UNROLL
      for (size_t i = 0; i < heard_at_once * Width; ++i) {
        const size_t w = i % Width;
        const int pe = first + static_cast<int>(i / Width);
        seen[i / Width][w] = pe < handle_.n_pes && pe != handle_.my_pe
                                 ? load<Order::relaxed>(words(memory_, pe, at) + 32 * w)
                                 : stamped(own.at[w]);
      }
      return first_missing() == heard_at_once;
    };
    ok_ = spin(handle_, arrived, [&] { return awaited_member(0, first + first_missing()); });
    GSHMEM_UNROLL
    for (size_t i = 0; i < heard_at_once * Width; ++i) {
      terms[i / Width].at[i % Width] = static_cast<uint32_t>(seen[i / Width][i % Width]);
    }
  }

  template <class T, Op op, size_t Width>
  GSHMEM_DEVICE void fold_element(Reducer<T, op> /*reducer*/, const Call& call, unsigned at,
                                  const Words<Width>& own) {
    const int contributors = call.contributors(handle_.my_pe, handle_.n_pes);
    T sum = identity<op, T>();
    GSHMEM_NO_UNROLL
    for (int first = 0; first < handle_.n_pes && ok_; first += heard_at_once) {
      Words<Width> terms[heard_at_once];
      receive_elements(terms, first, at, own);
      GSHMEM_UNROLL
      for (int k = 0; k < heard_at_once; ++k) {
        const auto term = bit_cast<T>(terms[k]);
        if (first + k < contributors) sum = first + k == 0 ? term : apply<op>(sum, term);
      }
    }
    const auto result = bit_cast<Words<Width>>(sum);
    GSHMEM_UNROLL
    for (size_t w = 0; w < Width; ++w) {
      write(advance(call.dest, at + 4 * w), Chunk<4>{{result.at[w]}});
    }
  }

  [[nodiscard]] GSHMEM_DEVICE uint64_t stamped(uint32_t data) const {
    return uint64_t{epoch_} << 32 | data;
  }

  [[nodiscard]] GSHMEM_DEVICE int pe_ahead(int distance) const {
    const int sum = handle_.my_pe + distance;
    return sum < handle_.n_pes ? sum : sum - handle_.n_pes;
  }

  [[nodiscard]] GSHMEM_DEVICE TeamMemory& memory_of(int pe) const {
    return *in_global_memory(memory_.state.levels[0].links[pe].memory);
  }

  // A word left from long ago must not pass for a new one when the numbers come round again.
  GSHMEM_DEVICE static bool restart_epochs(const Handle& handle, Group group) {
    GroupExecutor<Group> x(handle, group);
    TeamMemory& memory = *handle.memory;
    GSHMEM_NO_UNROLL
    for (size_t i = group.rank(); i < packet_budget / 4; i += group.size()) {
      memory.packets[0][i] = 0;
      memory.packets[1][i] = 0;
    }
    if (group.rank() == 0) memory.state.packet_epoch = 0;
    x.group_barrier(0);
    return x.ok();
  }

  // What this PE has for `pe`, from offset `at`.
  [[nodiscard]] GSHMEM_DEVICE static const char* outgoing(const Call& call, int pe, unsigned at) {
    return advance(call.source, (call.scatters() ? pe * call.shape.count : 0) + at);
  }

  // In a broadcast, all but the root send one empty word.
  [[nodiscard]] GSHMEM_DEVICE static bool is_silent(const Call& call, int pe) {
    return call.kind == Collective::broadcast && pe != call.root;
  }

  [[nodiscard]] GSHMEM_DEVICE uint64_t* words(TeamMemory& memory, int sender, unsigned at) const {
    const unsigned pack = at / 16;
    return memory.packets[epoch_ % 2] +
           (sender * (handle_.packet_bytes / 4) + pack / 32 * 128 + pack % 32 + at % 16 / 4 * 32);
  }

  GSHMEM_DEVICE void send(const Call& call, unsigned at, unsigned bytes) const {
    const bool silent = is_silent(call, handle_.my_pe);
    if (silent && at != 0) return;
    Pack pack{};
    GSHMEM_NO_UNROLL
    for (int distance = 1; distance < handle_.n_pes; ++distance) {
      const int pe = pe_ahead(distance);
      if (!silent && (distance == 1 || call.scatters())) {
        pack = read_pack(outgoing(call, pe, at), bytes);
      }
      uint64_t* slot = words(memory_of(pe), handle_.my_pe, at);
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) {
        if (4 * w >= (silent ? 1 : bytes)) continue;
        store<Order::relaxed>(slot + 32 * w, stamped(pack.words[w]));
      }
    }
  }

  GSHMEM_DEVICE Pack receive(const Call& call, int pe, unsigned at, unsigned bytes) {
    if (pe == handle_.my_pe) return read_pack(outgoing(call, pe, at), bytes);
    const uint64_t* slot = words(memory_, pe, at);
    const uint64_t expected = stamped(0);
    uint64_t seen[4] = {};
    const auto arrived = [&] {
      uint64_t differences = 0;
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) {
        seen[w] = 4 * w < bytes ? load<Order::relaxed>(slot + 32 * w) : expected;
        differences |= seen[w] ^ expected;
      }
      return differences >> 32 == 0;
    };
    ok_ = spin(handle_, arrived, [&] { return awaited_member(0, pe); }) && ok_;
    return {{static_cast<uint32_t>(seen[0]), static_cast<uint32_t>(seen[1]),
             static_cast<uint32_t>(seen[2]), static_cast<uint32_t>(seen[3])}};
  }

  // Every PE folds in the order of the PEs, so all get the same bits.
  template <class R>
  GSHMEM_DEVICE void fold(R reducer, const Call& call, unsigned at, unsigned bytes) {
    const int contributors = call.contributors(handle_.my_pe, handle_.n_pes);
    Pack sum = contributors == 0 ? identity_pack(reducer) : Pack{};
    GSHMEM_NO_UNROLL
    for (int pe = 0; pe < handle_.n_pes; ++pe) {
      const Pack term = receive(call, pe, at, bytes);
      if (pe < contributors) sum = pe == 0 ? term : fold_packs(reducer, sum, term);
    }
    write_pack(advance(call.dest, at), sum, bytes);
  }

  GSHMEM_DEVICE void deliver(const Call& call, unsigned at, unsigned bytes) {
    GSHMEM_NO_UNROLL
    for (int distance = 0; distance < handle_.n_pes; ++distance) {
      // This PE's own block comes first: the others are still on their way.
      const int pe = handle_.my_pe - distance + (distance > handle_.my_pe ? handle_.n_pes : 0);
      const bool silent = is_silent(call, pe);
      if (silent && (at != 0 || distance == 0)) continue;
      const Pack pack = receive(call, pe, at, silent ? 1 : bytes);
      if (silent) continue;
      const size_t block = call.kind == Collective::broadcast ? 0 : pe * call.shape.count;
      write_pack(advance(call.dest, block + at), pack, bytes);
    }
  }

  Handle handle_;
  Group group_;
  TeamMemory& memory_;
  uint32_t epoch_ = 0;
  bool ok_ = true;
};

}  // namespace gshmem::detail
