#include "bootstrap/handshake.hpp"

#include <sys/socket.h>

#include <type_traits>

#include "support/bytes.hpp"

namespace gshmem::impl {

Key Key::random() {
  Key key{};
  fill_randomly(std::as_writable_bytes(std::span(&key, 1)));
  return key;
}

std::string Key::socket_name() const { return "gshmem-" + to_hex(tag); }

Descriptor call_locally(const Key& key, Deadline deadline) {
  Descriptor socket = connect_locally(key.socket_name(), deadline);
  if (socket) send_all(socket.get(), &key.secret, sizeof key.secret, deadline);
  return socket;
}

// A new connection has room for all of a handshake.
template <class Message>
bool Handshake::tell(const Message& message) const {
  return send_all(socket_, &message, sizeof message, Clock::now()) == Transfer::done;
}

Handshake Handshake::as_listener(const Key& key, int socket) {
  const std::optional<SocketAddress> here = own_address(socket);
  if (!here) return {key, socket, Awaited::secret};
  Handshake handshake(key, socket, Awaited::response);
  handshake.listener_ = *here;
  handshake.challenge_.tag = key.tag;
  fill_randomly(handshake.challenge_.nonce);
  if (!handshake.tell(handshake.challenge_)) shutdown(socket, SHUT_RDWR);
  return handshake;
}

Handshake Handshake::as_caller(const Key& key, int socket, const SocketAddress& listener) {
  Handshake handshake(key, socket, Awaited::challenge);
  handshake.listener_ = listener;
  fill_randomly(handshake.response_.nonce);
  return handshake;
}

Digest Handshake::proof_by(Role prover) const {
  const struct Claim {
    Nonce listeners_nonce;
    Nonce callers_nonce;
    IpAddress address;
    uint16_t port;
    Role prover;
  } claim{challenge_.nonce, response_.nonce, listener_.address, listener_.port, prover};
  static_assert(std::has_unique_object_representations_v<Claim>);
  return hmac(key_.secret, std::as_bytes(std::span(&claim, 1)));
}

template <class Message, class Check>
Transfer Handshake::expect(Message& message, Awaited next, Check check) {
  const Transfer result = receive_more(socket_, &message, sizeof message, received_);
  if (result != Transfer::done) return result;
  if (!check()) return Transfer::closed;
  awaited_ = next;
  received_ = 0;
  return next == Awaited::nothing ? Transfer::done : Transfer::late;
}

Transfer Handshake::advance() {
  switch (awaited_) {
    case Awaited::secret:
      return expect(shown_, Awaited::nothing,
                    [&] { return equal_in_constant_time(shown_, key_.secret); });
    case Awaited::challenge:
      return expect(challenge_, Awaited::proof, [&] {
        response_.proof = proof_by(Role::caller);
        return challenge_.tag == key_.tag && tell(response_);
      });
    case Awaited::response:
      return expect(response_, Awaited::nothing, [&] {
        return equal_in_constant_time(response_.proof, proof_by(Role::caller)) &&
               tell(proof_by(Role::listener));
      });
    case Awaited::proof:
      return expect(shown_, Awaited::nothing,
                    [&] { return equal_in_constant_time(shown_, proof_by(Role::listener)); });
    case Awaited::nothing: break;
  }
  return Transfer::done;
}

Dialer::Dialer(const Key& key, std::span<const IpAddress> addresses,
               std::span<const uint16_t> ports)
    : key_(key) {
  for (const uint16_t port : ports) {
    for (const IpAddress& address : addresses) calls_.push_back({{address, port}, {}, {}, {}});
  }
}

Descriptor Dialer::dial(Deadline deadline) {
  // After this a connection is attempted afresh: TCP's own retries grow too far apart.
  constexpr std::chrono::seconds time_for_answer{8};
  std::vector<pollfd> watched;
  for (Call& call : calls_) {
    if (!call.socket || Clock::now() >= call.give_up) {
      call.socket = start_connecting(call.listener);
      call.handshake = Handshake::as_caller(key_, call.socket.get(), call.listener);
      call.give_up = after(time_for_answer);
    }
    watched.push_back({call.socket.get(), POLLIN, 0});
  }
  while (wait_for_any(watched, deadline)) {
    for (size_t i = 0; i < calls_.size(); ++i) {
      Call& call = calls_[i];
      if (watched[i].revents == 0 || !call.handshake) continue;
      const Transfer result = call.handshake->advance();
      if (result == Transfer::done) return std::move(call.socket);
      if (result == Transfer::closed) call.socket.reset();
      watched[i].fd = call.socket.get();
    }
  }
  return {};
}

}  // namespace gshmem::impl
