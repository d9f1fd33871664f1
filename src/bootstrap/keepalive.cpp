#include "bootstrap/keepalive.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <mutex>
#include <set>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/unique_id.hpp"

namespace gshmem::impl {
namespace {

constexpr std::chrono::seconds time_to_connect{3};

// A forked child that kept these open would hide its parent's death.
class ClosedInChildren {
 public:
  static ClosedInChildren& instance() {
    static auto* const only = new ClosedInChildren;  // a fork may come during exit
    return *only;
  }
  void add(Descriptor& socket) {
    const std::scoped_lock lock(mutex_);
    sockets_.insert(&socket);
  }
  void remove(Descriptor& socket) {
    const std::scoped_lock lock(mutex_);
    sockets_.erase(&socket);
    socket.reset();
  }

 private:
  ClosedInChildren() {
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] {
                     for (Descriptor* socket : instance().sockets_) socket->reset();
                     instance().mutex_.unlock();
                   });
  }

  std::mutex mutex_;
  std::set<Descriptor*> sockets_;
};

// Writes its address into `place`.
AuthListener open_auth_listener(UniqueId& place, bool over_tcp) {
  place.key = Key::random();
  Descriptor listener = over_tcp ? listen_on_any(std::span(place.ports).first(1))
                                 : listen_locally(place.key.socket_name());
  if (over_tcp && listener) {
    place.ports[0] = port_of(listener);
    place.addresses = host_addresses();
  }
  return {std::move(listener), place.key, 1};
}

// Each PE connects and accepts at the same time, so it alternates between the two.
void connect_ends(const std::optional<UniqueId>& next, bool over_tcp,
                  std::optional<AuthListener>& auth_listener, Descriptor& out, Descriptor& in) {
  const Deadline deadline = after(time_to_connect);
  std::optional<Dialer> dialer;
  if (next && over_tcp && !next->addresses.empty()) {
    dialer.emplace(next->key, next->addresses, std::span(next->ports).first(1));
  }
  const auto introduce = [&] {
    const Hello hello = Hello::mine(0, 0, {});
    if (out) send_all(out.get(), &hello, sizeof hello, deadline);
  };
  if (next && !over_tcp) {
    out = call_locally(next->key, deadline);
    introduce();
  }
  for (milliseconds pause{1}; (dialer || (auth_listener && !in)) && Clock::now() < deadline;
       pause += pause / 4 + milliseconds(1)) {
    if (dialer && (out = dialer->dial(after(pause)))) {
      introduce();
      dialer.reset();
    }
    if (!auth_listener || in) continue;
    for (Arrival& arrival : auth_listener->wait({}, dialer ? Clock::now() : deadline)) {
      in = std::move(arrival.socket);
      const char welcome = 1;
      send_all(in.get(), &welcome, 1, deadline);
    }
  }
}

}  // namespace

Keepalive::Keepalive(Bootstrap& bootstrap, const std::vector<PeIdentity>& pes, const Log& log,
                     std::chrono::milliseconds outage)
    : outage_(outage) {
  if (std::ranges::all_of(pes, [](const PeIdentity& pe) { return pe.node == 0; })) return;
  const size_t me = bootstrap.rank();
  const size_t next_pe = (me + 1) % pes.size();
  const PeIdentity& mine = pes[me];
  const PeIdentity& next = pes[next_pe];
  const PeIdentity& previous = pes[(me + pes.size() - 1) % pes.size()];

  UniqueId place{};
  std::optional<AuthListener> auth_listener;
  Outcome outcome = attempt([&] {
    if (previous.node != mine.node)
      auth_listener = open_auth_listener(place, previous.sockets != mine.sockets);
  });
  const gshmem_unique_id_t theirs = allgather(bootstrap, place.encode())[next_pe];
  if (!outcome) {
    outcome = attempt([&] {
      connect_ends(next.node != mine.node ? std::optional(UniqueId::decode(theirs)) : std::nullopt,
                   next.sockets != mine.sockets, auth_listener, to_next_, from_previous_);
      if (to_next_ && next.sockets != mine.sockets) probe_when_idle(to_next_, outage);
    });
  }
  agree(bootstrap, outcome);

  // Without a welcome, the next PE has given up waiting, and hung up although it is alive.
  char welcome = 0;
  if (to_next_ &&
      receive_all(to_next_.get(), &welcome, 1, after(time_to_connect)) != Transfer::done) {
    to_next_.reset();
  }
  if (next.node != mine.node && !to_next_) {
    log(LogLevel::info, "no socket reaches ", describe_pe(next_pe, next.pid, next.host),
        ", so only the network or the launcher can notice its death");
  }
  if (from_previous_) ClosedInChildren::instance().add(from_previous_);
}

Keepalive::~Keepalive() {
  if (from_previous_) ClosedInChildren::instance().remove(from_previous_);
}

std::optional<std::string> Keepalive::breakage() {
  if (!to_next_ || breakage_) return breakage_;
  char none = 0;
  const ssize_t got = recv(to_next_.get(), &none, 1, MSG_DONTWAIT);
  if (got == 0 || (got < 0 && errno == ECONNRESET)) {
    breakage_ = "it has ended without gshmem_finalize()";
  } else if (got < 0 && errno != EAGAIN && errno != EINTR) {
    breakage_ = concat("its host has not answered for ", seconds_text(outage_),
                       ", so that or a link is down (GSHMEM_LINK_TIMEOUT)");
  }
  return breakage_;
}

void Keepalive::note_answer() {
  constexpr int most_in_flight_answers = 2;  // a dead PE may have sent these
  if (!breakage() || ++answers_since_breakage_ <= most_in_flight_answers) return;
  to_next_.reset();
  breakage_.reset();
}

}  // namespace gshmem::impl
