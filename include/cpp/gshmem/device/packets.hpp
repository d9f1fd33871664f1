// SPDX-License-Identifier: MIT
// Small collectives of a flat team, without a fence or a barrier: each 8-byte word carries 4 bytes
// of data beside the number of the exchange, so whoever sees the number has the data.
//
// The group's last threads, which have the least data, also set and poll the flags of a barrier,
// which compares the members' calls. So every PE waits for every other, none gets more than one
// exchange ahead, and two buffers that alternate are never overwritten unread.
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

// The words of an element that has one or two, and else 0. A reducer chosen at run time has none.
template <class R>
inline constexpr unsigned words_of_element = 0;
template <class T, Op op>
inline constexpr unsigned words_of_element<Reducer<T, op>> = sizeof(T) <= 8 ? sizeof(T) / 4 : 0;

template <class Group>
class PacketExchange {
 public:
  GSHMEM_DEVICE PacketExchange(const Handle& handle, Group group, PackedCall call)
      : memory_(handle.memory),
        my_pe_(handle.my_pe),
        n_pes_(handle.n_pes),
        slot_words_(handle.packet_bytes / 4),
        group_(group),
        call_(call) {}

  // Only a brief wait is in line, so that no registers are held across a call. Without `tries`,
  // none is.
  template <unsigned tries = 32, class R>
  GSHMEM_DEVICE bool run(R reducer, const Call& call) {
    group_.sync();
    TeamState& state = memory().state;
    epoch_ = state.packet_epoch + 1;
    barrier_epoch_ = state.levels[0].epoch;
    if (barrier_epoch_ == broken_epoch) return false;
    call_ = call_.stamped(barrier_epoch_, Path::staged);
    send(reducer, call);
    const bool has_all = tries != 0 && group_.all(receive(reducer, call, tries));
    if (__builtin_expect(!has_all || epoch_ == UINT32_MAX, 0)) {
      return PacketExchange(*this).finish_slowly(reducer, Call{call});
    }
    advance_epochs();
    return true;
  }

 private:
  static constexpr int polled_at_once = 4;

  // A small reduction gives each element a thread, which polls four peers concurrently. The packets
  // are the same as for packs, so PEs need not make the same choice.
  template <class R>
  [[nodiscard]] GSHMEM_DEVICE bool goes_by_elements(const Call& call) const {
    return call.reduces() && call.shape.count <= 4 * words_of_element<R> * group_.size() &&
           (address_of(call.dest) | address_of(call.source)) % 4 == 0;
  }

  template <class R>
  GSHMEM_DEVICE void send(R /*reducer*/, const Call& call) {
    const auto bytes = static_cast<unsigned>(call.shape.count);
    send_calls();
    if constexpr (words_of_element<R> != 0) {
      if (goes_by_elements<R>(call)) {
        at_ = 4 * words_of_element<R> * group_.rank();
        if (at_ < bytes) send_element<words_of_element<R>>(call);
        return;
      }
    }
    at_ = 16 * group_.rank();
    if (!call.reads_source(my_pe_)) return;
    GSHMEM_NO_UNROLL
    for (unsigned at = at_; at < bytes; at += 16 * group_.size()) {
      send_pack(call, at, smaller(bytes - at, 16U));
    }
  }

  // Whether this thread has all its data and calls. If not, it goes on from there the next time.
  template <class R>
  GSHMEM_DEVICE bool receive(R reducer, const Call& call, unsigned tries) {
    const auto bytes = static_cast<unsigned>(call.shape.count);
    if constexpr (words_of_element<R> != 0) {
      if (at_ < bytes && goes_by_elements<R>(call)) {
        if (!fold_element(reducer, call, tries)) return false;
        at_ = bytes;
      }
    }
    GSHMEM_NO_UNROLL
    for (; at_ < bytes; at_ += 16 * group_.size()) {
      const unsigned length = smaller(bytes - at_, 16U);
      if (!(call.reduces() ? fold(reducer, call, length, tries) : deliver(call, length, tries))) {
        return false;
      }
    }
    GSHMEM_NO_UNROLL
    while (unseen_ < n_pes_) {
      awaited_ = unseen_;
      if (!poll([&] { return with_a_call([] {}); }, tries)) return false;
    }
    return true;
  }

  template <class R>
  GSHMEM_DEVICE_OUTLINED bool receive_once(R reducer, const Call& call) {
    keep_in_memory(call, *this);
    return receive(reducer, call, 1);
  }

  template <class R>
  GSHMEM_DEVICE_OUTLINED bool finish_slowly(R reducer, const Call& call) {
    if (!spin(
            &memory_->state, group_, true, [&] { return receive_once(reducer, call); },
            [&] { return check_member(memory_, 0, awaited_, call_); })) {
      give_up(memory(), group_);
      return false;
    }
    advance_epochs();
    return epoch_ != UINT32_MAX || restart_epochs();
  }

  GSHMEM_DEVICE void advance_epochs() const {
    if (group_.rank() != 0) return;
    memory().state.packet_epoch = epoch_;
    memory().state.levels[0].epoch = next_epoch(barrier_epoch_);
  }

  // A thread sends the call to the PEs whose calls it checks.
  GSHMEM_DEVICE void send_calls() {
    unseen_ = skipping_self(static_cast<int>(group_.size() - 1 - group_.rank()));
    GSHMEM_NO_UNROLL
    for (int pe = unseen_; pe < n_pes_; pe = next_to_check(pe)) {
      store<Order::relaxed>(&flag_in(memory_of(pe), 0, my_pe_, call_).call, call_.bits);
    }
  }
  [[nodiscard]] GSHMEM_DEVICE int skipping_self(int pe) const {
    return pe == my_pe_ ? pe + static_cast<int>(group_.size()) : pe;
  }
  [[nodiscard]] GSHMEM_DEVICE int next_to_check(int pe) const {
    return skipping_self(pe + static_cast<int>(group_.size()));
  }

  // Makes `loads`, and looks for the next call in the same trip to the cache. Returns whether that
  // has come.
  template <class Loads>
  GSHMEM_DEVICE bool with_a_call(Loads loads) {
    const bool has_one = unseen_ < n_pes_;
    const uint64_t theirs =
        has_one ? load<Order::relaxed>(&flag_in(memory(), 0, unseen_, call_).call) : 0;
    loads();
    const bool came = has_one && theirs == call_.bits;
    if (came) unseen_ = next_to_check(unseen_);
    return came;
  }

  template <size_t Width>
  GSHMEM_DEVICE void send_element(const Call& call) const {
    auto term = read_words<Width>(outgoing(call, my_pe_, at_));
    GSHMEM_NO_UNROLL
    for (int distance = 1; distance < n_pes_; ++distance) {
      const int pe = pe_ahead(distance);
      if (call.scatters()) term = read_words<Width>(outgoing(call, pe, at_));
      uint64_t* slot = words(memory_of(pe), my_pe_, at_);
      GSHMEM_UNROLL
      for (size_t w = 0; w < Width; ++w) store<Order::relaxed>(slot + 32 * w, stamped(term.at[w]));
    }
  }

  // The terms of the PEs from `first` on, in one trip to the cache. False if one is missing.
  template <size_t Width>
  GSHMEM_DEVICE bool receive_elements(Words<Width> (&terms)[polled_at_once], int first,
                                      const Words<Width>& own) {
    uint64_t seen[polled_at_once][Width];
    with_a_call([&] {
      GSHMEM_UNROLL
      for (int k = 0; k < polled_at_once; ++k) {
        const int pe = first + k;
        const bool is_peer = pe < n_pes_ && pe != my_pe_;
        GSHMEM_UNROLL
        for (size_t w = 0; w < Width; ++w) {
          seen[k][w] = is_peer ? load<Order::relaxed>(words(memory(), pe, at_) + 32 * w)
                               : stamped(own.at[w]);
        }
      }
    });
    int missing = polled_at_once;
    GSHMEM_UNROLL
    for (int k = polled_at_once - 1; k >= 0; --k) {
      if (seen[k][0] >> 32 != epoch_ || seen[k][Width - 1] >> 32 != epoch_) missing = k;
      GSHMEM_UNROLL
      for (size_t w = 0; w < Width; ++w) terms[k].at[w] = static_cast<uint32_t>(seen[k][w]);
    }
    awaited_ = first + missing;
    return missing == polled_at_once;
  }

  template <class T, Op op>
  GSHMEM_DEVICE bool fold_element(Reducer<T, op> /*reducer*/, const Call& call, unsigned tries) {
    constexpr size_t width = sizeof(T) / 4;
    const auto own = read_words<width>(outgoing(call, my_pe_, at_));
    const int contributors = call.contributors(my_pe_, n_pes_);
    T sum = identity<op, T>();
    GSHMEM_NO_UNROLL
    for (int first = 0; first < n_pes_; first += polled_at_once) {
      Words<width> terms[polled_at_once];
      if (!poll([&] { return receive_elements(terms, first, own); }, tries)) return false;
      GSHMEM_UNROLL
      for (int k = 0; k < polled_at_once; ++k) {
        const auto term = bit_cast<T>(terms[k]);
        if (first + k < contributors) sum = first + k == 0 ? term : apply<op>(sum, term);
      }
    }
    const auto result = bit_cast<Words<width>>(sum);
    GSHMEM_UNROLL
    for (size_t w = 0; w < width; ++w) {
      write(advance(call.dest, at_ + 4 * w), Chunk<4>{{result.at[w]}});
    }
    return true;
  }

  [[nodiscard]] GSHMEM_DEVICE uint64_t stamped(uint32_t data) const {
    return uint64_t{epoch_} << 32 | data;
  }

  [[nodiscard]] GSHMEM_DEVICE int pe_ahead(int distance) const {
    const int sum = my_pe_ + distance;
    return sum < n_pes_ ? sum : sum - n_pes_;
  }

  [[nodiscard]] GSHMEM_DEVICE TeamMemory& memory() const { return *in_global_memory(memory_); }
  [[nodiscard]] GSHMEM_DEVICE TeamMemory& memory_of(int pe) const {
    return *in_global_memory(memory().state.levels[0].peers[pe]);
  }

  // A stale word must not pass for a new one when the epochs wrap around.
  GSHMEM_DEVICE_OUTLINED bool restart_epochs() {
    GSHMEM_NO_UNROLL
    for (size_t i = group_.rank(); i < packet_budget / 4; i += group_.size()) {
      memory().packets[0][i] = 0;
      memory().packets[1][i] = 0;
    }
    if (group_.rank() == 0) memory().state.packet_epoch = 0;
    const Offer offer{PackedCall::of(Collective::barrier), Path::staged, 0, {}};
    return OutlinedBarrier(memory_, 0, offer).run(group_) != Path::failed;
  }

  // What this PE has for `pe`, from offset `at`.
  [[nodiscard]] GSHMEM_DEVICE static const char* outgoing(const Call& call, int pe, unsigned at) {
    return advance(call.source, (call.scatters() ? pe * call.shape.count : 0) + at);
  }

  [[nodiscard]] GSHMEM_DEVICE uint64_t* words(TeamMemory& memory, int sender, unsigned at) const {
    const unsigned pack = at / 16;
    const unsigned word = epoch_ % 2 * unsigned{packet_budget / 4} + sender * slot_words_ +
                          pack / 32 * 128 + pack % 32 + at % 16 / 4 * 32;
    return reinterpret_cast<uint64_t*>(advance(memory.packets, 8 * word));
  }

  GSHMEM_DEVICE void send_pack(const Call& call, unsigned at, unsigned bytes) const {
    Pack pack{};
    GSHMEM_NO_UNROLL
    for (int distance = 1; distance < n_pes_; ++distance) {
      const int pe = pe_ahead(distance);
      if (distance == 1 || call.scatters()) pack = read_pack(outgoing(call, pe, at), bytes);
      uint64_t* slot = words(memory_of(pe), my_pe_, at);
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) store<Order::relaxed>(slot + 32 * w, stamped(pack.words[w]));
    }
  }

  GSHMEM_DEVICE bool receive_pack(Pack& pack, const Call& call, int pe, unsigned bytes,
                                  unsigned tries) {
    if (pe == my_pe_) {
      pack = read_pack(outgoing(call, pe, at_), bytes);
      return true;
    }
    awaited_ = pe;
    const uint64_t* slot = words(memory(), pe, at_);
    const auto arrived = [&] {
      uint64_t seen[4];
      with_a_call([&] {
        GSHMEM_UNROLL
        for (size_t w = 0; w < 4; ++w) seen[w] = load<Order::relaxed>(slot + 32 * w);
      });
      bool is_whole = true;
      GSHMEM_UNROLL
      for (size_t w = 0; w < 4; ++w) {
        pack.words[w] = static_cast<uint32_t>(seen[w]);
        is_whole = is_whole && (seen[w] >> 32 == epoch_ || 4 * w >= bytes);
      }
      return is_whole;
    };
    return poll(arrived, tries);
  }

  // Every PE folds in the order of the PEs, so all get the same bits.
  template <class R>
  GSHMEM_DEVICE bool fold(R reducer, const Call& call, unsigned bytes, unsigned tries) {
    const int contributors = call.contributors(my_pe_, n_pes_);
    Pack sum = contributors == 0 ? identity_pack(reducer) : Pack{};
    GSHMEM_NO_UNROLL
    for (int pe = 0; pe < n_pes_; ++pe) {
      Pack term;
      if (!receive_pack(term, call, pe, bytes, tries)) return false;
      if (pe < contributors) sum = pe == 0 ? term : fold_packs(reducer, sum, term);
    }
    write_pack(advance(call.dest, at_), sum, bytes);
    return true;
  }

  GSHMEM_DEVICE bool deliver(const Call& call, unsigned bytes, unsigned tries) {
    GSHMEM_NO_UNROLL
    for (; delivered_ < n_pes_; ++delivered_) {
      // This PE's own block comes first: the others are still on their way.
      const int pe = pe_ahead(n_pes_ - delivered_);
      if (!call.reads_source(pe)) continue;
      Pack pack;
      if (!receive_pack(pack, call, pe, bytes, tries)) return false;
      const size_t block = call.kind == Collective::broadcast ? 0 : pe * call.shape.count;
      write_pack(advance(call.dest, block + at_), pack, bytes);
    }
    delivered_ = 0;
    return true;
  }

  TeamMemory* memory_;
  int my_pe_;
  int n_pes_;
  unsigned slot_words_;
  Group group_;
  PackedCall call_;
  uint32_t epoch_ = 0;
  uint32_t barrier_epoch_ = 0;
  // How far this thread has come.
  unsigned at_ = 0;    // its next offset in a block
  int delivered_ = 0;  // the PEs whose bytes at that offset are in place
  int unseen_ = 0;     // the next PE whose call it must see
  int awaited_ = 0;
};

}  // namespace gshmem::detail
