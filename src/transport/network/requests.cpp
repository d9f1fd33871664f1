#include "transport/network/requests.hpp"

#include <algorithm>

#include "transport/ipc/load_store.hpp"

namespace gshmem::impl::net {
namespace {

// It narrows in a large job, where all may send to one.
size_t credit_for(const Channels& channels) {
  constexpr size_t from_all = size_t{256} << 20;
  return std::clamp(from_all / channels.n_pes(), 2 * channels.message_bytes(), size_t{1} << 20);
}

// When all room is taken, the peer to blame need not be the one that is addressed.
int first_with_pending(Channels& channels, int otherwise) {
  for (const Peer& peer : channels.peers()) {
    if (!peer.pending.empty()) return peer.pe;
  }
  return otherwise;
}

}  // namespace

Requests::Requests(Channels& channels, EngineLock& lock, GpuStager& stager, Registry& registry)
    : channels_(channels),
      lock_(lock),
      stager_(stager),
      registry_(registry),
      credit_(credit_for(channels)) {}

void Requests::wait_for_room(Peer& peer, size_t weight) {
  while (!has_room(peer, weight)) {
    // What is in flight may have nothing behind it that gets a reply.
    if (in_flight_ + weight > most_in_flight) {
      for (Peer& each : channels_.peers()) ask(each);
    } else if (peer.pending.empty()) {
      ask(peer);
    }
    channels_.flush_all(false);
    const Mark before = peer.acked;
    const int awaited = peer.pending.empty() ? first_with_pending(channels_, peer.pe) : peer.pe;
    lock_.wait_for_pe(awaited, [&] { return has_room(peer, weight) || peer.acked != before; });
  }
  address(peer.pe);
}

std::byte* Requests::send(Peer& peer, const Record& record, Pending pending) {
  std::byte* body = send(peer, record);
  charge(peer, sizeof pending + pending.shape.bytes());
  pending.mark = peer.asked = peer.sent;
  peer.pending.push_back(pending);
  return body;
}

void Requests::ask(Peer& peer) {
  if (peer.asked == peer.sent) return;
  channels_.append(peer.requests, {Kind::ask});
  peer.pending.push_back({peer.asked = peer.sent, Kind::ask});
}

void Requests::order(Peer& peer) {
  peer.next_is_ordered = true;
  peer.fenced = peer.needed;
  // A NIC's atomic may take several tries, so the wire's order does not cover it.
  if (const Ticket atomic = std::exchange(peer.last_nic_atomic, 0)) {
    hold_until(peer, {&peer, 0, atomic});
  }
}

void Requests::hold_until(Peer& peer, Receipt receipt) {
  if (receipt.is_complete()) return;
  if (peer.asked < receipt.mark) ask(peer);
  channels_.add_pending_op(peer.requests, [receipt] { return receipt.is_complete(); });
}

void Requests::flush_eagerly(Peer& peer) {
  constexpr int most_in_round = 2;
  if (std::exchange(peer.flushed_in_round, round_) != round_) peer.eager_flushes = 0;
  if (peer.eager_flushes == most_in_round) return;
  ++peer.eager_flushes;
  channels_.flush(peer.requests);
}

Receipt Requests::request_ack(Peer& peer) {
  if (peer.asked < peer.needed) ask(peer);
  channels_.flush(peer.requests);
  return {&peer, peer.needed, channels_.last_ticket()};
}

const std::vector<Peer*>& Requests::active() {
  std::erase_if(active_, [](Peer* peer) {
    peer->is_active = peer->acked < peer->needed || !peer->flights.empty();
    return !peer->is_active;
  });
  return active_;
}

void Requests::take_reply(Peer& peer, std::span<const std::byte> data) {
  if (peer.pending.empty() || data.size() != peer.pending.front().shape.bytes()) {
    fail(GSHMEM_ERR_ABORTED, "PE ", peer.pe, " sent a reply that suits no request");
  }
  const Pending& request = peer.pending.front();
  if (request.kind == Kind::key) {
    const std::byte* key = data.data();
    registry_.learn(request.region, peer.pe, read_part<Key>(key));
    peer.key_requested = false;
  } else if (request.on_gpu) {
    stager_.deposit(static_cast<char*>(request.dest), data.data(), request.shape);
    replied_to_gpu_ = true;
  } else if (!data.empty()) {
    cpu_copy(request.dest, data.data(), request.shape);
  }
  in_flight_ -= request.mark - std::exchange(peer.acked, request.mark);
  peer.pending.pop_front();
}

}  // namespace gshmem::impl::net
