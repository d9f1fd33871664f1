// The engine's operations. network_watch.cpp has its thread, and what becomes of failures.
#include "transport/network/network.hpp"

#include "support/thread.hpp"

namespace gshmem::impl::net {

Network::Network(ChosenWire chosen, const JobInfo& job, const Regions& regions)
    : job_(job),
      regions_(regions),
      description_(concat(chosen.name, " (", chosen.wire->description(), ')')),
      nic_atomics_(job.settings.nic_atomics && chosen.wire->rdma() != nullptr),
      keepalive_(std::move(chosen.keepalive)),
      lock_(job.health),
      channels_(std::move(chosen.wire), job.my_pe, job.n_pes(), job.health),
      registry_(regions, channels_, stager_, job.log),
      requests_(channels_, lock_, stager_, registry_),
      client_(channels_, lock_, stager_, registry_, requests_),
      server_(regions, job.my_pe, channels_, stager_, registry_) {
  // Each PE watches the next, so the two must take leave of each other.
  for (const int step : {1, job.n_pes() - 1}) {
    if (const int pe = (job.my_pe + step) % job.n_pes(); !is_near(pe)) channels_.peer(pe);
  }
  thread_ = start_thread("gshmem-network", [this] { run(); });
}

std::unique_lock<EngineLock> Network::enter(int pe) {
  std::unique_lock held(lock_);
  issuer_.store(pthread_self(), std::memory_order_relaxed);
  may_be_active_.store(true, std::memory_order_relaxed);
  near_is_active_ = near_is_active_ || is_near(pe);
  return held;
}

void Network::wait_for(const Receipt& receipt) {
  if (receipt.peer == nullptr) return;
  lock_.wait_for_pe(receipt.peer->pe, [&] { return receipt.is_complete(); });
}

void Network::put(Target dest, Local source, const Shape& shape, Completion when) {
  const auto held = enter(dest.pe);
  const Ticket borrowed = client_.put(dest, source, shape);
  if (borrowed != 0 && when == Completion::on_return) {
    wait_for({&channels_.peer(dest.pe), 0, borrowed});
  }
}

void Network::get(Local dest, Target source, const Shape& shape, Completion when) {
  const auto held = enter(source.pe);
  client_.get(dest, source, shape);
  Peer& peer = channels_.peer(source.pe);
  when == Completion::on_return ? wait_for(requests_.request_ack(peer))
                                : requests_.flush_eagerly(peer);
}

void Network::start_atomic(Target word, const WordUpdate& update, void* fetched) {
  if (nic_atomics_ && Registry::suits(*word.location.region)) {
    return client_.nic_atomic(word, update, fetched);
  }
  client_.atomic(word, update, fetched);
}

void Network::atomic(Target word, const WordUpdate& update, void* fetched, Completion when) {
  const auto held = enter(word.pe);
  start_atomic(word, update, fetched);
  Peer& peer = channels_.peer(word.pe);
  // Otherwise a NIC's atomic that needs a second try could be overtaken by the next.
  const bool awaited = fetched != nullptr || nic_atomics_;
  awaited&& when == Completion::on_return ? wait_for(requests_.request_ack(peer))
                                          : requests_.flush_eagerly(peer);
}

void Network::put_signal(Target dest, Local source, size_t bytes, Target signal,
                         const WordUpdate& update, Completion when) {
  const auto held = enter(dest.pe);
  const Ticket borrowed = client_.put(dest, source, {bytes});
  Peer& peer = channels_.peer(dest.pe);
  if (nic_atomics_) {
    requests_.order(peer);
  } else {
    peer.next_is_ordered = true;
  }
  start_atomic(signal, update, nullptr);
  if (borrowed == 0) return requests_.flush_eagerly(peer);
  channels_.flush(peer.requests);
  if (when == Completion::on_return) wait_for({&peer, 0, borrowed});
}

void Network::post(Target dest, const void* source, size_t bytes, Target flag, uint64_t value) {
  const std::scoped_lock held(lock_);
  client_.post(dest, source, bytes, flag, value);
}

void Network::fence() {
  if (!may_be_active_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock held(lock_);
  requests_.fence();
  if (near_is_active_) complete_each(true);
}

void Network::complete() {
  if (!may_be_active_.load(std::memory_order_acquire)) return;
  const std::scoped_lock held(lock_);
  complete_each(false);
}

void Network::complete_each(bool only_near) {
  std::vector<Receipt> receipts;
  for (Peer* peer : requests_.active()) {
    if (!only_near || is_near(peer->pe)) receipts.push_back(requests_.request_ack(*peer));
  }
  for (const Receipt& receipt : receipts) wait_for(receipt);
  // An operation that waits for room has yet to count as active.
  if (lock_.has_waiters()) return;
  const std::vector<Peer*>& active = requests_.active();
  near_is_active_ = std::ranges::any_of(active, [&](Peer* peer) { return is_near(peer->pe); });
  may_be_active_.store(!active.empty(), std::memory_order_release);
}

void Network::complete(int pe) {
  if (!may_be_active_.load(std::memory_order_acquire)) return;
  const std::scoped_lock held(lock_);
  if (Peer* peer = channels_.find(pe)) wait_for(requests_.request_ack(*peer));
}

bool Network::drive() {
  // Constant polls would cut another thread's stream of operations into tiny messages.
  constexpr std::chrono::microseconds between_polls{20};
  const Deadline now = Clock::now();
  const pthread_t issuer = issuer_.load(std::memory_order_relaxed);
  if (issuer != pthread_t{} && issuer != pthread_self() &&
      now - last_drive_.load(std::memory_order_relaxed) < between_polls) {
    return false;
  }
  const std::unique_lock held(lock_, std::try_to_lock);
  if (!held) return false;
  last_drive_.store(now, std::memory_order_relaxed);
  // A payload moves only while it is polled, so its caller must not take to napping.
  return progress() || (channels_.flights() != 0 && !job_.health.is_oversubscribed());
}

bool Network::progress() {
  if (channels_.wire() == nullptr) return false;
  issuer_.store({}, std::memory_order_relaxed);
  had_event_ = false;
  channels_.vital([&] {
    requests_.start_round();
    channels_.flush_all(false);
    channels_.poll(*this);
    server_.resume();
    channels_.flush_all(true);
    stager_.launch();
    requests_.finish_replies();
    if (verdict_) judge();
  });
  return had_event_;
}

void Network::attach_gpu(GpuTransport& gpu) {
  const std::scoped_lock held(lock_);
  stager_.attach(gpu, job_.health, std::array{&client_.bounce(), &server_.bounce()});
}

std::optional<Registry::Keys> Network::register_chunk(Location location) {
  const std::scoped_lock held(lock_);
  return registry_.keys_of(location);
}

void Network::flush_gpu_writes(int pe, RemoteMemory on_gpu) {
  const auto held = enter(pe);
  client_.flush_gpu_writes(pe, on_gpu);
}

void Network::forget(RegionId region, Range range) noexcept {
  // After a failure, operations on the memory may be outstanding.
  if (job_.health.failed()) halt();
  const std::scoped_lock held(lock_);
  attempt([&] { stager_.finish(); });
  registry_.forget(region, range);
}

}  // namespace gshmem::impl::net
