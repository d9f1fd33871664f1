// How the two ends of a new connection show that they belong to one job.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bootstrap/hmac.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/tcp.hpp"

namespace gshmem::impl {

// Random bytes that name a listener and authenticate its connections.
struct Key {
  using Tag = std::array<std::byte, 16>;
  using Secret = Digest;

  Tag tag;  // public: any user can list socket names
  Secret secret;

  static Key random();
  [[nodiscard]] std::string socket_name() const;
};

// Over a Unix socket the kernel vouches for both users, so the caller just shows the secret.
// Empty if no process of this user listens for `key`.
Descriptor call_locally(const Key& key, Deadline deadline);

// Over TCP the secret never travels:
//
//   listener: its tag and a nonce   A caller tells nothing to a service with another tag.
//   caller:   a nonce and a proof
//   listener: a proof
//
// A proof is a keyed hash of its sender's role, both nonces, and the listener's address and port.
// So it is of no use on another connection, or to a relay that listens somewhere else.
class Handshake {
 public:
  using Nonce = std::array<std::byte, 16>;
  struct Challenge {
    Key::Tag tag;
    Nonce nonce;
  };
  struct Response {
    Nonce nonce;
    Digest proof;
  };

  // For a connection of either kind that has just been accepted.
  static Handshake as_listener(const Key& key, int socket);
  // For a TCP connection, which may still be under way.
  static Handshake as_caller(const Key& key, int socket, const SocketAddress& listener);

  // Takes what has arrived, and answers it. Never waits: `late` means that more must come, and
  // `closed` that the other end has hung up or lacks the secret.
  Transfer advance();

 private:
  enum class Awaited : uint8_t { secret, challenge, response, proof, nothing };
  enum class Role : uint16_t { listener, caller };

  Handshake(const Key& key, int socket, Awaited first)
      : key_(key), socket_(socket), awaited_(first) {}

  template <class Message, class Check>
  Transfer expect(Message& message, Awaited next, Check check);
  template <class Message>
  [[nodiscard]] bool tell(const Message& message) const;
  [[nodiscard]] Digest proof_by(Role prover) const;

  Key key_;
  int socket_;
  Awaited awaited_;
  size_t received_ = 0;  // of the awaited message
  SocketAddress listener_{};
  Challenge challenge_{};
  Response response_{};
  Digest shown_{};
};

// Calls all candidates at once, so that one that is dead or an impostor delays no other.
class Dialer {
 public:
  Dialer(const Key& key, std::span<const IpAddress> addresses, std::span<const uint16_t> ports);

  // Calls each candidate that has no attempt under way. Returns the first to prove that it has the
  // key, or nothing at the deadline.
  Descriptor dial(Deadline deadline);

 private:
  struct Call {
    SocketAddress listener;
    Descriptor socket;
    std::optional<Handshake> handshake;
    Deadline give_up;
  };

  Key key_;
  std::vector<Call> calls_;
};

}  // namespace gshmem::impl
