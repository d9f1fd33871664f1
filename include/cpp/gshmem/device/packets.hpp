// SPDX-License-Identifier: MIT
// Small collectives of a flat team, without a fence or a barrier: each 8-byte word carries 4 bytes
// of data beside the number of the exchange, so whoever sees the number has the data.
//
// The thread that has the first bytes also sets and polls the flags of a barrier, which compares
// the members' calls. So every PE waits for every other, none gets more than one exchange ahead,
// and two buffers that alternate are never overwritten unread.
#pragma once

#include <gshmem/device/executor.hpp>

namespace gshmem::detail {

// The payload of a slot: 32 packs are interleaved word by word, so that a wave's accesses coalesce.
GSHMEM_HOST_DEVICE constexpr uint16_t packet_slot_bytes(int n_pes) {
  return static_cast<uint16_t>(smaller(packet_limit, packet_budget / n_pes / 512 * 512));
}

GSHMEM_HOST_DEVICE bool fits_packets(const Handle& handle, const Call& call) {
  return !call.strided && call.shape.count != 0 && call.shape.count <= handle.packet_bytes;
}

template <class Group>
class PacketExchange {
 public:
  GSHMEM_DEVICE PacketExchange(const Handle& handle, Group group, PackedCall call)
      : handle_(handle), group_(group), memory_(*in_global_memory(handle.memory)), call_(call) {}

  template <class R>
  GSHMEM_DEVICE bool run(R reducer, const Call& call) {
    group_.sync();
    epoch_ = memory_.state.packet_epoch + 1;
    const uint32_t barriers = memory_.state.levels[0].epoch;
    if (barriers == broken_epoch) return false;
    call_ = call_.stamped(barriers, Path::staged);
    if (!call.reduces() || !try_by_elements(reducer, call)) exchange_packs(reducer, call);
    if (!group_.all(ok_)) {
      give_up(memory_, group_);
      return false;
    }
    if (group_.rank() == 0) {
      memory_.state.packet_epoch = epoch_;
      memory_.state.levels[0].epoch = next_epoch(barriers);
    }
    return __builtin_expect(epoch_ != UINT32_MAX, 1) || restart_epochs(handle_, group_);
  }

 private:
  static constexpr int polled_at_once = 4;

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

  // A small reduction gives each element a thread, which polls four peers concurrently. The packets
  // are the same as for packs, so PEs need not make the same choice.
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
      uint64_t* slot = open_packet(pe, at);
      GSHMEM_UNROLL
      for (size_t w = 0; w < Width; ++w) store<Order::relaxed>(slot + 32 * w, stamped(term.at[w]));
    }
    return own;
  }

  // The terms of the PEs from `first` on. Each poll is one trip to the cache for all of them.
  template <size_t Width>
  GSHMEM_DEVICE void receive_elements(Words<Width> (&terms)[polled_at_once], int first, unsigned at,
                                      const Words<Width>& own) {
    uint64_t seen[polled_at_once][Width] = {};
    int missing = 0;
    const auto arrived = [&] {
      uint64_t calls[polled_at_once];
      GSHMEM_UNROLL
      for (int k = 0; k < polled_at_once; ++k) {
        const int pe = first + k;
        const bool is_peer = pe < handle_.n_pes && pe != handle_.my_pe;
        calls[k] = is_peer ? call_of(pe, at) : call_.bits;
        GSHMEM_UNROLL
        for (size_t w = 0; w < Width; ++w) {
          seen[k][w] =
              is_peer ? load<Order::relaxed>(words(memory_, pe, at) + 32 * w) : stamped(own.at[w]);
        }
      }
      missing = polled_at_once;
      GSHMEM_UNROLL
      for (int k = polled_at_once - 1; k >= 0; --k) {
        const bool is_whole = seen[k][0] >> 32 == epoch_ && seen[k][Width - 1] >> 32 == epoch_;
        if (!is_whole || calls[k] != call_.bits) missing = k;
      }
      return missing == polled_at_once;
    };
    ok_ = spin(handle_, arrived, [&] { return check_member(&memory_, 0, first + missing, call_); });
    GSHMEM_UNROLL
    for (size_t i = 0; i < polled_at_once * Width; ++i) {
      terms[i / Width].at[i % Width] = static_cast<uint32_t>(seen[i / Width][i % Width]);
    }
  }

  template <class T, Op op, size_t Width>
  GSHMEM_DEVICE void fold_element(Reducer<T, op> /*reducer*/, const Call& call, unsigned at,
                                  const Words<Width>& own) {
    const int contributors = call.contributors(handle_.my_pe, handle_.n_pes);
    T sum = identity<op, T>();
    GSHMEM_NO_UNROLL
    for (int first = 0; first < handle_.n_pes && ok_; first += polled_at_once) {
      Words<Width> terms[polled_at_once];
      receive_elements(terms, first, at, own);
      GSHMEM_UNROLL
      for (int k = 0; k < polled_at_once; ++k) {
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

  // Where this PE's bytes from offset `at` go on `pe`. With the first, it sends the call.
  [[nodiscard]] GSHMEM_DEVICE uint64_t* open_packet(int pe, unsigned at) const {
    TeamMemory& peer = *in_global_memory(memory_.state.levels[0].peers[pe]);
    if (at == 0) store<Order::relaxed>(&flag_in(peer, 0, handle_.my_pe, call_).call, call_.bits);
    return words(peer, handle_.my_pe, at);
  }

  // What `pe` has sent as its call. One thread's check is enough.
  [[nodiscard]] GSHMEM_DEVICE uint64_t call_of(int pe, unsigned at) const {
    return at == 0 ? load<Order::relaxed>(&flag_in(memory_, 0, pe, call_).call) : call_.bits;
  }

  // A stale word must not pass for a new one when the epochs wrap around.
  GSHMEM_DEVICE_OUTLINED static bool restart_epochs(Handle handle, Group group) {
    GroupExecutor<Group> x(handle, group, PackedCall::of(Collective::barrier));
    TeamMemory& memory = *handle.memory;
    GSHMEM_NO_UNROLL
    for (size_t i = group.rank(); i < packet_budget / 4; i += group.size()) {
      memory.packets[0][i] = 0;
      memory.packets[1][i] = 0;
    }
    if (group.rank() == 0) memory.state.packet_epoch = 0;
    x.barrier(0);
    return x.ok();
  }

  // What this PE has for `pe`, from offset `at`.
  [[nodiscard]] GSHMEM_DEVICE static const char* outgoing(const Call& call, int pe, unsigned at) {
    return advance(call.source, (call.scatters() ? pe * call.shape.count : 0) + at);
  }

  [[nodiscard]] GSHMEM_DEVICE uint64_t* words(TeamMemory& memory, int sender, unsigned at) const {
    const unsigned pack = at / 16;
    return memory.packets[epoch_ % 2] +
           (sender * (handle_.packet_bytes / 4) + pack / 32 * 128 + pack % 32 + at % 16 / 4 * 32);
  }

  GSHMEM_DEVICE void send(const Call& call, unsigned at, unsigned bytes) const {
    const bool silent = !call.reads_source(handle_.my_pe);
    if (silent && at != 0) return;
    Pack pack{};
    GSHMEM_NO_UNROLL
    for (int distance = 1; distance < handle_.n_pes; ++distance) {
      const int pe = pe_ahead(distance);
      if (!silent && (distance == 1 || call.scatters())) {
        pack = read_pack(outgoing(call, pe, at), bytes);
      }
      uint64_t* slot = open_packet(pe, at);
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) {
        if (silent || 4 * w >= bytes) continue;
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
      const uint64_t their_call = call_of(pe, at);
      uint64_t differences = 0;
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) {
        seen[w] = 4 * w < bytes ? load<Order::relaxed>(slot + 32 * w) : expected;
        differences |= seen[w] ^ expected;
      }
      return differences >> 32 == 0 && their_call == call_.bits;
    };
    ok_ = spin(handle_, arrived, [&] { return check_member(&memory_, 0, pe, call_); }) && ok_;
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
      const bool silent = !call.reads_source(pe);
      if (silent && (at != 0 || distance == 0)) continue;
      const Pack pack = receive(call, pe, at, silent ? 0 : bytes);
      if (silent) continue;
      const size_t block = call.kind == Collective::broadcast ? 0 : pe * call.shape.count;
      write_pack(advance(call.dest, block + at), pack, bytes);
    }
  }

  Handle handle_;
  Group group_;
  TeamMemory& memory_;
  PackedCall call_;
  uint32_t epoch_ = 0;
  bool ok_ = true;
};

}  // namespace gshmem::detail
