// The engine's thread, its watch on the peers, and its end.
#include <poll.h>

#include <algorithm>

#include "bootstrap/process.hpp"
#include "transport/network/network.hpp"

namespace gshmem::impl::net {
namespace {

using std::chrono::microseconds;

constexpr std::chrono::seconds between_ticks{1};
constexpr std::chrono::minutes time_for_goodbye{1};

void nap(Clock::duration length, int descriptor) {
  pollfd wake{descriptor, POLLIN, 0};
  const timespec limit{0, std::chrono::nanoseconds(length).count()};
  ppoll(&wake, descriptor >= 0 ? 1 : 0, &limit, nullptr);
}

}  // namespace

void Network::received(int pe, std::span<const std::byte> message) {
  if (is_halting_) return;
  had_event_ = true;
  channels_.vital([&] {
    Peer& peer = channels_.peer(pe);
    peer.silent_ticks = 0;
    if (first_record(message).is_request()) {
      // All that can follow the last barrier is a probe.
      return is_leaving_ ? void() : server_.receive(peer, message);
    }
    while (!message.empty()) {
      const Record record = first_record(message);
      take_notice(peer, record, message.data() + sizeof record);
      message = message.subspan(length_of(record));
    }
  });
}

void Network::take_notice(Peer& peer, const Record& record, const std::byte* body) {
  switch (record.kind) {
    case Kind::reply: return requests_.take_reply(peer, {body, record.bytes});
    case Kind::goodbye: peer.said_goodbye = true; return;
    case Kind::failure: {
      const bool is_known =
          record.offset == GSHMEM_ERR_PEER_LOST || record.offset == GSHMEM_ERR_TIMEOUT;
      const Error error(is_known ? static_cast<gshmem_status_t>(record.offset) : GSHMEM_ERR_ABORTED,
                        {reinterpret_cast<const char*>(body), record.bytes});
      return propose({error, after(milliseconds(20)), nullptr});
    }
    default: fail(GSHMEM_ERR_ABORTED, "PE ", peer.pe, " sent a malformed reply");
  }
}

void Network::completed(Ticket ticket) {
  if (is_halting_) return;
  had_event_ = true;
  channels_.vital([&] { channels_.land(ticket); });
}

void Network::lost(int pe, const std::string& reason) {
  channels_.vital([&] {
    Peer& peer = channels_.peer(pe);
    if (std::exchange(peer.is_lost, true) || peer.said_goodbye) return;
    const PeIdentity& who = job_.pes[pe];
    const Error error(
        GSHMEM_ERR_PEER_LOST,
        concat("PE ", job_.my_pe, " has lost ", describe_pe(pe, who.pid, who.host), ": ", reason));
    propose({error, after(milliseconds(250)), &peer});
  });
}

void Network::propose(Verdict verdict) {
  if (!verdict_ || (verdict_->lost != nullptr && verdict.lost == nullptr)) {
    verdict_ = std::move(verdict);
  }
}

void Network::judge() {
  if (verdict_->lost != nullptr && verdict_->lost->said_goodbye) return verdict_.reset();
  if (Clock::now() < verdict_->due) return;
  job_.health.raise(verdict_->error.status(), verdict_->error.what());
}

// Every peer with unanswered traffic, and the next in the ring, must give a sign of life.
void Network::tick() {
  const int next = (job_.my_pe + 1) % job_.n_pes();
  for (Peer& peer : channels_.peers()) {
    if (peer.said_goodbye || peer.is_lost) continue;
    if (keepalive_ && peer.pe == next && peer.silent_ticks == 0) keepalive_->note_answer();
    if (!is_leaving_) {
      if (peer.pe == next && peer.pending.empty()) requests_.charge(peer, sizeof(Record));
      requests_.ask(peer);
    }
    const bool is_awaited = is_leaving_ || !peer.pending.empty() || !peer.flights.empty();
    peer.silent_ticks = is_awaited ? peer.silent_ticks + 1 : 0;
    if (peer.silent_ticks > 1) judge_silence(peer);
  }
}

// Silence alone proves nothing: the peer may be stopped, or its GPU full.
void Network::judge_silence(Peer& peer) {
  const milliseconds silence = (peer.silent_ticks - 1) * between_ticks;
  const auto has_just_passed = [&](milliseconds limit) {
    return silence >= limit && silence - between_ticks < limit;
  };
  if (keepalive_ && peer.pe == (job_.my_pe + 1) % job_.n_pes()) {
    if (const auto reason = keepalive_->breakage()) return lost(peer.pe, *reason);
  }
  if (has_just_passed(job_.settings.network_timeout)) {
    return lost(peer.pe, concat("it has not answered for ", seconds_text(silence),
                                " (GSHMEM_NETWORK_TIMEOUT)"));
  }
  // Those who could tell of a death in gshmem_finalize may have left already.
  if (is_leaving_ && silence >= time_for_goodbye) {
    return lost(peer.pe, concat("it has not finished gshmem_finalize() within ",
                                seconds_text(time_for_goodbye), " of the last barrier"));
  }
  if (has_just_passed(job_.settings.report_after)) {
    job_.health.watchdog().report(answer_from(peer.pe), silence);
  }
}

void Network::run() {
  constexpr microseconds shortest_nap{20};
  constexpr microseconds nap_beside_callers{500};
  constexpr microseconds longest_nap{1000};
  // One request is often followed by the next.
  const microseconds linger{job_.health.is_oversubscribed() ? 0 : 50};
  Deadline last_work = Clock::now();
  Deadline next_tick = last_work + between_ticks;
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (job_.health.failed()) return halt();
    const Deadline now = Clock::now();
    if (now >= next_tick) {
      const std::scoped_lock held(lock_);
      channels_.vital([&] { tick(); });
      next_tick = now + between_ticks;
    }
    if (now - last_drive_.load(std::memory_order_relaxed) < 5 * shortest_nap) {
      last_work = now;
      nap(nap_beside_callers, -1);
      continue;
    }
    int descriptor = -1;
    if (const std::unique_lock held(lock_, std::try_to_lock); held && channels_.wire() != nullptr) {
      const bool idle = now - last_work >= linger;
      if (idle) channels_.vital([&] { descriptor = channels_.wire()->arm(); });
      const bool was_used = issuer_.load(std::memory_order_relaxed) != pthread_t{};
      if (progress()) {
        last_work = Clock::now();
        continue;
      }
      if (!idle) continue;
      // A payload moves only while it is polled.
      if (was_used || channels_.flights() != 0 || channels_.is_congested()) {
        last_work = now - linger;
      }
    }
    nap(std::clamp<Clock::duration>((now - last_work) / 8, shortest_nap, longest_nap), descriptor);
  }
}

void Network::leave() {
  const std::scoped_lock held(lock_);
  is_leaving_ = true;
  channels_.flush_all(true);
  for (Peer& peer : channels_.peers()) {
    channels_.flush(peer.requests);
    channels_.append(peer.requests, {Kind::goodbye});
    channels_.flush(peer.requests);
  }
  const auto has_left = [](const Peer& peer) { return peer.said_goodbye; };
  for (;;) {
    const auto found = std::ranges::find_if_not(channels_.peers(), has_left);
    if (found == channels_.peers().end()) break;
    const Peer& peer = *found;
    lock_.wait_for_pe(peer.pe, [&] { return peer.said_goodbye; });
  }
  if (Wire* wire = channels_.wire()) wire->note_silence();
  is_halting_ = true;
  drain(milliseconds(10'000));
  registry_.clear();
  channels_.close();
}

void Network::drain(milliseconds limit) {
  const Deadline deadline = after(limit);
  for (Backoff backoff(true); channels_.wire() != nullptr && Clock::now() < deadline;
       backoff.pause()) {
    channels_.poll(*this);
    if (!channels_.is_congested() && channels_.wire()->drained()) return;
  }
}

// Each PE that learns of it tells those that it knows, and those a power of two away. So it reaches
// all in a few steps, whoever has died.
void Network::announce(const Error& failure) {
  for (int64_t step = 1; step < job_.n_pes(); step *= 2) {
    for (const int64_t other : {job_.my_pe + step, job_.my_pe - step + job_.n_pes()}) {
      if (const auto pe = static_cast<int>(other % job_.n_pes()); !is_near(pe)) channels_.peer(pe);
    }
  }
  const std::string_view text = std::string_view(failure.what()).substr(0, 1024);
  const Record record{Kind::failure,
                      0,
                      {},
                      static_cast<uint32_t>(text.size()),
                      static_cast<uint64_t>(failure.status())};
  for (Peer& peer : channels_.peers()) {
    if (is_near(peer.pe)) continue;
    std::memcpy(channels_.append(peer.replies, record), text.data(), text.size());
    channels_.flush(peer.replies);
  }
}

void Network::halt() noexcept {
  const std::scoped_lock held(lock_);
  if (channels_.wire() == nullptr) return;
  is_halting_ = true;
  attempt([&] {
    if (job_.health.reason().status() == GSHMEM_ERR_PEER_LOST) channels_.wire()->note_loss();
    // What was sent before the failure still counts, if it can leave soon.
    channels_.flush_all(false);
    channels_.flush_all(true);
    if (channels_.is_congested()) drain(milliseconds(100));
    channels_.drop_pending_ops();
    announce(job_.health.reason());
    drain(milliseconds(500));
  });
  channels_.drop_pending_ops();
  registry_.clear();
  channels_.close();
}

void Network::close() noexcept {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
  if (job_.health.failed()) halt();
  const std::scoped_lock held(lock_);
  registry_.clear();
  channels_.close();
  stager_.detach();
}

}  // namespace gshmem::impl::net
