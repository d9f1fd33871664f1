// The engine's side of a wire: batches of records, what waits for room, and what is in flight.
// Like all parts of the engine, it is used under the engine's lock.
#pragma once

#include <unordered_map>

#include "support/health.hpp"
#include "transport/network/peer.hpp"

namespace gshmem::impl::net {

class Channels {
 public:
  Channels(std::unique_ptr<Wire> wire, int my_pe, int n_pes, Health health);

  // Null once it is closed. From then on nothing is sent, and no pending operation is run.
  [[nodiscard]] Wire* wire() const { return wire_.get(); }
  [[nodiscard]] size_t message_bytes() const { return message_bytes_; }
  [[nodiscard]] int n_pes() const { return static_cast<int>(by_pe_.size()); }

  Peer& peer(int pe) {
    Peer* known = by_pe_[pe];
    return known != nullptr ? *known : add_peer(pe);
  }
  [[nodiscard]] Peer* find(int pe) const { return by_pe_[pe]; }
  [[nodiscard]] std::deque<Peer>& peers() { return peers_; }

  // Adds a record to the batch, and returns the place for what follows it.
  std::byte* append(Outlet& outlet, const Record& record) {
    const size_t length = length_of(record);
    if (!outlet.batch || outlet.filled + length > message_bytes_) [[unlikely]] {
      start_batch(outlet);
    }
    std::byte* place = &outlet.batch[outlet.filled];
    outlet.filled += length;
    write_part(place + length - sizeof(uint64_t), uint64_t{0});  // the padding
    return write_part(place, record);
  }
  void flush(Outlet& outlet);
  void flush_all(bool replies);
  // After the records so far.
  void add_pending_op(Outlet& outlet, PendingOp pending_op);
  // The bytes of replies that wait for room.
  [[nodiscard]] size_t held_replies() const { return held_replies_; }
  [[nodiscard]] bool is_congested() const { return !congested_.empty(); }

  // `land` runs in a poll, when the wire gives the ticket back. With false the flight goes on,
  // since it has handed the ticket to the wire again. `owner` is null for a peer's operation.
  using Landing = std::function<bool(Ticket)>;
  Ticket start_flight(Peer* owner, Landing land);
  void land(Ticket ticket);
  [[nodiscard]] size_t flights() const { return flights_.size(); }
  [[nodiscard]] Ticket last_ticket() const { return last_ticket_; }

  // Polls the wire, and repeats the pending operations.
  void poll(Listener& listener);
  void drop_pending_ops();
  void close() { wire_.reset(); }

  // Runs what may throw in the name of the whole job.
  template <class Work>
  void vital(Work work) noexcept {
    try {
      work();
    } catch (const std::exception&) {
      fail_job(current_error());
    }
  }

 private:
  struct Flight {
    Peer* owner;
    Landing land;
  };

  Peer& add_peer(int pe);
  void start_batch(Outlet& outlet);
  void hold(Outlet& outlet, PendingOp pending_op);
  template <class Try>
  bool goes_at_once(const Outlet& outlet, Try start);
  void fail_job(const Error& error) const noexcept;

  std::unique_ptr<Wire> wire_;
  size_t message_bytes_;
  Health health_;
  int my_pe_;
  std::vector<Peer*> by_pe_;
  std::deque<Peer> peers_;

  std::array<std::vector<Outlet*>, 2> batching_;  // requests, replies
  std::vector<std::unique_ptr<std::byte[]>> spare_batches_;
  std::vector<Outlet*> congested_;
  size_t held_replies_ = 0;
  bool polling_ = false;

  std::unordered_map<Ticket, Flight> flights_;
  Ticket last_ticket_ = 0;
};

}  // namespace gshmem::impl::net
