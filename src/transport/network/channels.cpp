#include "transport/network/channels.hpp"

#include <algorithm>

namespace gshmem::impl::net {
namespace {

constexpr size_t most_batches = 128;

}  // namespace

Channels::Channels(std::unique_ptr<Wire> wire, int my_pe, int n_pes, Health health)
    : wire_(std::move(wire)),
      message_bytes_(wire_->largest_message()),
      health_(std::move(health)),
      my_pe_(my_pe),
      by_pe_(n_pes) {}

Peer& Channels::add_peer(int pe) { return *(by_pe_[pe] = &peers_.emplace_back(pe)); }

void Channels::start_batch(Outlet& outlet) {
  flush(outlet);
  if (!outlet.is_listed) {
    std::vector<Outlet*>& listed = batching_[outlet.for_replies ? 1 : 0];
    if (listed.size() == most_batches) flush_all(outlet.for_replies);
    listed.push_back(&outlet);
    outlet.is_listed = true;
  }
  if (spare_batches_.empty()) {
    outlet.batch = std::make_unique_for_overwrite<std::byte[]>(message_bytes_);
  } else {
    outlet.batch = std::move(spare_batches_.back());
    spare_batches_.pop_back();
  }
}

template <class Try>
bool Channels::goes_at_once(const Outlet& outlet, Try start) {
  if (!wire_ || by_pe_[outlet.pe]->is_lost) return true;
  bool started = false;
  if (!polling_ && outlet.pending_ops.empty()) vital([&] { started = start(); });
  return started;
}

void Channels::flush(Outlet& outlet) {
  if (!outlet.batch) return;
  const std::span<const std::byte> message(outlet.batch.get(), outlet.filled);
  if (!goes_at_once(outlet, [&] { return wire_->send(outlet.pe, message); })) {
    const size_t counted = outlet.for_replies ? message.size() : 0;
    hold(outlet,
         [this, counted, pe = outlet.pe, copy = std::vector(message.begin(), message.end())] {
           if (!by_pe_[pe]->is_lost && !wire_->send(pe, copy)) return false;
           held_replies_ -= counted;
           return true;
         });
    held_replies_ += counted;
  }
  outlet.filled = 0;
  spare_batches_.push_back(std::move(outlet.batch));
}

void Channels::flush_all(bool replies) {
  std::vector<Outlet*>& listed = batching_[replies ? 1 : 0];
  for (Outlet* outlet : listed) flush(*outlet);
  for (Outlet* outlet : listed) outlet->is_listed = false;
  listed.clear();
}

void Channels::add_pending_op(Outlet& outlet, PendingOp pending_op) {
  flush(outlet);
  if (!goes_at_once(outlet, std::ref(pending_op))) hold(outlet, std::move(pending_op));
}

void Channels::hold(Outlet& outlet, PendingOp pending_op) {
  if (outlet.pending_ops.empty()) congested_.push_back(&outlet);
  outlet.pending_ops.push_back(std::move(pending_op));
}

Ticket Channels::start_flight(Peer* owner, Landing land) {
  const Ticket ticket = ++last_ticket_;
  flights_.emplace(ticket, Flight{owner, std::move(land)});
  if (owner != nullptr) owner->flights.push_back(ticket);
  return ticket;
}

void Channels::land(Ticket ticket) {
  const Flight& flight = flights_.at(ticket);
  if (Peer* owner = flight.owner) owner->silent_ticks = 0;
  if (flight.land && !flight.land(ticket)) return;
  if (flight.owner != nullptr) std::erase(flight.owner->flights, ticket);
  flights_.erase(ticket);
}

void Channels::poll(Listener& listener) {
  if (!wire_) return;
  polling_ = true;
  vital([&] { wire_->poll(listener); });
  polling_ = false;
  if (congested_.empty()) return;
  // Whoever got the last room does not come first the next time.
  std::rotate(congested_.begin(), congested_.begin() + 1, congested_.end());
  for (Outlet* outlet : congested_) {
    std::list<PendingOp>& pending_ops = outlet->pending_ops;
    vital([&] {
      while (!pending_ops.empty() && pending_ops.front()()) pending_ops.pop_front();
    });
  }
  std::erase_if(congested_, [](const Outlet* outlet) { return outlet->pending_ops.empty(); });
}

void Channels::drop_pending_ops() {
  for (Outlet* outlet : congested_) outlet->pending_ops.clear();
  congested_.clear();
}

void Channels::fail_job(const Error& error) const noexcept {
  const bool is_loss = error.status() == GSHMEM_ERR_PEER_LOST;
  attempt([&] {
    health_.raise(is_loss ? GSHMEM_ERR_PEER_LOST : GSHMEM_ERR_ABORTED,
                  concat("the network of PE ", my_pe_, " failed: ", error.what()));
  });
}

}  // namespace gshmem::impl::net
