// The operations that pass the messages by: payloads, one-sided transfers and the NIC's atomics.
#include <algorithm>

#include "support/elements.hpp"
#include "transport/ipc/load_store.hpp"
#include "transport/network/client.hpp"

namespace gshmem::impl::net {
namespace {

// An atomic of any kind, made of fetch-add and compare-swap on the 64 bits around its word.
struct NicAtomic {
  Rdma* rdma;
  int pe;
  RemoteMemory whole;
  size_t skew;  // of the word within them
  WordUpdate update;
  LocalMemory old;
  bool is_on_gpu;
  uint64_t guess = 0;
  bool is_landing = false;

  [[nodiscard]] bool is_one_step() const {
    return update.op == Atomic::fetch ||
           (update.op == Atomic::add && update.bytes == 8 && !update.floating);
  }
  [[nodiscard]] uint64_t applied_to(uint64_t bits) const {
    alignas(8) char bytes[sizeof bits];
    std::memcpy(bytes, &bits, sizeof bits);
    cpu_atomic(bytes + skew, update, false);
    std::memcpy(&bits, bytes, sizeof bits);
    return bits;
  }
  [[nodiscard]] bool start(Ticket ticket) const {
    if (is_landing) return rdma->read(pe, old, whole, 1, ticket);
    if (!is_one_step()) return rdma->compare_swap(pe, whole, guess, applied_to(guess), old, ticket);
    return rdma->fetch_add(pe, whole, update.op == Atomic::add ? update.operand : 0, old, ticket);
  }
  // An update that would change nothing has taken effect by reading the word.
  [[nodiscard]] bool has_succeeded(uint64_t found) const {
    return is_one_step() || found == guess || applied_to(found) == found;
  }
  // The NIC answers before its write has crossed the bus to a GPU, and only a read pushes it there.
  [[nodiscard]] bool must_land(uint64_t found) const {
    return is_on_gpu && applied_to(found) != found;
  }
};

}  // namespace

void Client::wait_for_buffer(const Bounce& bounce) {
  lock_.wait_until([&] { return bounce.has_room(); },
                   [] { return Awaited{{}, "earlier transfers over the network to end", 1}; });
}

const Registration* Client::require_cells() {
  if (const Registration* cells = registry_.of(cells_)) return cells;
  // A failed job has closed its wire. check() would take the lock that this thread holds.
  if (lock_.health().failed()) throw lock_.health().reason();
  fail(GSHMEM_ERR_SYSTEM, "cannot register the network's own buffers (see ulimit -l)");
}

Ticket Client::bounce_flight(Direction direction, Peer& peer, Bounce& bounce, char* buffer,
                             Local local, size_t bytes) {
  const auto copy = [this, local, bytes](void* to, const void* from) {
    local.on_gpu ? stager_.copy(to, from, bytes) : cpu_copy(to, from, bytes);
  };
  if (direction == Direction::put) {
    if (const Outcome failure = attempt([&] { copy(buffer, local.address); })) {
      bounce.give_back(buffer);
      throw Error(*failure);
    }
  }
  return channels_.start_flight(&peer, [=, &bounce](Ticket) {
    if (direction == Direction::get) copy(local.address, buffer);
    bounce.give_back(buffer);
    return true;
  });
}

size_t Client::move_payload(Direction direction, Target remote, Local local, size_t bytes,
                            Ticket& borrowed) {
  const bool staged = local.on_gpu || remote.location.on_gpu();
  bytes = std::min(bytes, staged ? Bounce::large : largest_transfer_);
  requests_.admit(requests_.address(remote.pe), Requests::transfer_weight);
  if (local.on_gpu) wait_for_buffer(bounce_);
  Peer& peer = requests_.address(remote.pe);
  char* buffer = local.on_gpu ? bounce_.take() : local.address;
  const Ticket ticket = local.on_gpu ? bounce_flight(direction, peer, bounce_, buffer, local, bytes)
                                     : (borrowed = channels_.start_flight(&peer, nullptr));
  requests_.charge(peer, Requests::transfer_weight);
  if (direction == Direction::put) {
    requests_.send(peer, record_for(Kind::put_payload, remote, bytes));
    peer.needed = peer.sent;
    channels_.add_pending_op(peer.requests, [=, this] {
      return payloads_->send(remote.pe, Payloads::Lane::put, buffer, bytes, ticket);
    });
  } else {
    channels_.add_pending_op(peer.requests, [=, this] {
      return payloads_->receive(remote.pe, Payloads::Lane::get, buffer, bytes, ticket);
    });
    requests_.send(peer, record_for(Kind::get_payload, remote, bytes));
    channels_.flush(peer.requests);
  }
  return bytes;
}

std::optional<Key> Client::key_for(Target target, Patience patience) {
  const Key* key = nullptr;
  while ((key = registry_.key(target)) == nullptr) {
    Peer& peer = requests_.address(target.pe);
    if (!std::exchange(peer.key_requested, true)) {
      requests_.send(peer, record_for(Kind::key, target, 0),
                     {.mark = 0,
                      .kind = Kind::key,
                      .region = target.location.region->id,
                      .shape = {sizeof(Key)}});
      // The barrier at the memory's end waits for it, so that it cannot come afterwards.
      peer.needed = peer.sent;
    }
    if (patience == Patience::none) return std::nullopt;
    channels_.flush(peer.requests);
    lock_.wait_for_pe(peer.pe,
                      [&] { return !peer.key_requested || registry_.key(target) != nullptr; });
  }
  return key->granted != 0 ? std::optional(*key) : std::nullopt;
}

size_t Client::move_one_sided(Direction direction, Target remote, Local local, size_t bytes,
                              Ticket& borrowed) {
  const bool putting = direction == Direction::put;
  const bool small = !putting && bytes <= cell_bytes;
  const auto key = key_for(remote, small ? Patience::none : Patience::wait);
  if (!key || registry_.of(cells_) == nullptr) return 0;
  const RemoteMemory there = key->at(remote.location.offset);
  bytes = std::min({bytes, key->room_from(remote.location.offset), largest_transfer_});

  Peer& peer = requests_.address(remote.pe);
  // Behind other requests, or with many of its kind, a small read does better in a batch.
  if (small && (peer.acked < peer.needed || !cells_.has_room() || local.on_gpu)) return 0;
  Bounce& bounce = small ? cells_ : bounce_;
  auto here = small ? std::nullopt : registry_.local(local.address, bytes);
  if (!here && registry_.of(bounce) == nullptr) return 0;
  if (!small) {
    requests_.admit(peer, Requests::transfer_weight);
    if (!here) wait_for_buffer(bounce);
    requests_.address(remote.pe);
  }
  // The NIC would overtake the target's processor.
  requests_.hold_until(peer, {&peer, putting ? std::exchange(peer.fenced, 0) : peer.needed, 0});

  Ticket ticket = 0;
  if (here) {
    ticket = borrowed = channels_.start_flight(&peer, nullptr);
  } else {
    bytes = std::min(bytes, Bounce::large);
    char* buffer = bounce.take();
    here = {registry_.of(bounce), buffer};
    ticket = bounce_flight(direction, peer, bounce, buffer, local, bytes);
  }
  channels_.add_pending_op(peer.requests, [=, this, here = *here] {
    return putting ? rdma_->write(remote.pe, there, here, bytes, ticket)
                   : rdma_->read(remote.pe, here, there, bytes, ticket);
  });
  if (!small) requests_.charge(peer, Requests::transfer_weight);
  if (putting) {
    peer.needed = peer.sent;
    if (remote.location.on_gpu()) flush_gpu_write(peer, there);
  }
  return bytes;
}

// A write to a GPU and a later one to the host take different paths. A read flushes the first.
void Client::flush_gpu_write(Peer& peer, RemoteMemory written) {
  const LocalMemory unread{registry_.of(cells_), sink_};
  const Ticket ticket = channels_.start_flight(&peer, nullptr);
  channels_.add_pending_op(peer.requests, [=, this, pe = peer.pe] {
    return rdma_->read(pe, unread, written, 1, ticket);
  });
  requests_.hold_until(peer, {&peer, 0, ticket});
}

void Client::flush_gpu_writes(int pe, RemoteMemory on_gpu) {
  Peer& peer = requests_.address(pe);
  require_cells();
  flush_gpu_write(peer, on_gpu);
}

void Client::nic_atomic(Target word, const WordUpdate& update, void* fetched) {
  const auto key = key_for(word, Patience::wait);
  if (!key) {
    fail(GSHMEM_ERR_UNSUPPORTED, "PE ", word.pe, " cannot register its ",
         name_of(word.location.region->space),
         " memory with the NIC, which GSHMEM_ATOMICS=nic needs; set it to cpu");
  }
  wait_for_buffer(cells_);
  const Registration* cells = require_cells();
  Peer& peer = requests_.address(word.pe);
  requests_.hold_until(peer, {&peer, std::exchange(peer.fenced, 0), 0});

  RemoteMemory whole = key->at(word.location.offset);
  const size_t skew = whole.address % 8;
  whole.address -= skew;
  char* cell = cells_.take();
  const NicAtomic first{rdma_,
                        word.pe,
                        whole,
                        skew,
                        update,
                        {cells, cell},
                        word.location.on_gpu(),
                        update.expected << 8 * skew};
  const Ticket ticket = channels_.start_flight(
      &peer, [this, &peer, cell, fetched, atomic = first](Ticket same) mutable {
        uint64_t found = 0;
        std::memcpy(&found, cell, sizeof found);
        bool is_done = atomic.is_landing;
        if (!is_done && atomic.has_succeeded(found)) {
          if (fetched != nullptr) std::memcpy(fetched, cell + atomic.skew, atomic.update.bytes);
          atomic.is_landing = atomic.must_land(found);
          is_done = !atomic.is_landing;
        }
        if (is_done) {
          cells_.give_back(cell);
          return true;
        }
        // Among the requests it could land behind one that waits for it.
        atomic.guess = found;
        channels_.add_pending_op(peer.replies, [atomic, same] { return atomic.start(same); });
        return false;
      });
  peer.last_nic_atomic = ticket;
  channels_.add_pending_op(peer.requests, [first, ticket] { return first.start(ticket); });
}

}  // namespace gshmem::impl::net
