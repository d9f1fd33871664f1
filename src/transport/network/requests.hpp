// This PE's requests to its peers: flow control, order, replies and completion.
#pragma once

#include "transport/network/engine_lock.hpp"
#include "transport/network/registry.hpp"

namespace gshmem::impl::net {

// A peer's operations up to some moment.
struct Receipt {
  const Peer* peer = nullptr;
  Mark mark = 0;
  Ticket ticket = 0;

  [[nodiscard]] bool is_complete() const {
    return peer == nullptr ||
           (peer->acked >= mark && (peer->flights.empty() || peer->flights.front() > ticket));
  }
};

class Requests {
 public:
  // What a transfer that travels beside the messages counts for.
  static constexpr size_t transfer_weight = 1024;

  Requests(Channels& channels, EngineLock& lock, GpuStager& stager, Registry& registry);

  // Every operation starts with this.
  Peer& address(int pe) {
    Peer& peer = channels_.peer(pe);
    if (peer.fences_seen != fences_) [[unlikely]] {
      peer.fences_seen = fences_;
      order(peer);
    }
    if (!peer.is_active) [[unlikely]] {
      peer.is_active = true;
      active_.push_back(&peer);
    }
    return peer;
  }

  // Waits until `weight` more may be in flight. No other call here waits.
  void admit(Peer& peer, size_t weight) {
    if (!has_room(peer, weight)) [[unlikely]] {
      wait_for_room(peer, weight);
    }
  }

  // Returns the place for the record's body. A quiet does not wait for it unless it is needed.
  std::byte* send(Peer& peer, Record record) {
    if (peer.sent - peer.asked >= credit_ / 4) [[unlikely]] {
      ask(peer);
    }
    if (std::exchange(peer.next_is_ordered, false)) record.flags |= Record::ordered;
    std::byte* body = channels_.append(peer.requests, record);
    charge(peer, length_of(record));
    return body;
  }
  // For a record that gets a reply.
  std::byte* send(Peer& peer, const Record& record, Pending pending);
  void charge(Peer& peer, size_t weight) {
    peer.sent += weight;
    in_flight_ += weight;
  }
  // Makes sure that a reply will cover all that was sent.
  void ask(Peer& peer);

  // Between the operations so far and later ones, for all peers or for one.
  void fence() { ++fences_; }
  void order(Peer& peer);
  // Keeps what follows from the wire until the receipt is complete.
  void hold_until(Peer& peer, Receipt receipt);

  // Sends a batch on which a peer may be waiting, unless they come too thick and fast.
  void flush_eagerly(Peer& peer);
  // The application has paused.
  void start_round() { ++round_; }

  // Sends what the completion of all operations so far needs.
  Receipt request_ack(Peer& peer);
  // Those that may have incomplete operations.
  const std::vector<Peer*>& active();

  void take_reply(Peer& peer, std::span<const std::byte> data);
  // Completes the replies of a poll.
  void finish_replies() {
    if (std::exchange(replied_to_gpu_, false)) stager_.finish();
  }

 private:
  static constexpr size_t most_in_flight = size_t{16} << 20;

  [[nodiscard]] bool has_room(const Peer& peer, size_t weight) const {
    return peer.sent - peer.acked + weight <= credit_ && in_flight_ + weight <= most_in_flight;
  }
  void wait_for_room(Peer& peer, size_t weight);

  Channels& channels_;
  EngineLock& lock_;
  GpuStager& stager_;
  Registry& registry_;
  size_t credit_;  // for each peer
  size_t in_flight_ = 0;
  uint64_t fences_ = 0;
  uint64_t round_ = 0;
  std::vector<Peer*> active_;
  bool replied_to_gpu_ = false;
};

}  // namespace gshmem::impl::net
