// Accepts connections, and passes on only those that send a key's secret.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "bootstrap/process.hpp"
#include "bootstrap/socket.hpp"

namespace gshmem::impl {

// Random bytes that name a listener and authenticate its clients.
struct Key {
  using Tag = std::array<std::byte, 16>;
  using Secret = std::array<std::byte, 32>;

  Tag tag;  // public: any user can list socket names
  Secret secret;

  static Key random();
  [[nodiscard]] std::string socket_name() const;
  [[nodiscard]] bool admits(const Secret& shown) const;
};

// The first bytes that a PE sends. The layout stays, so that versions can tell each other apart.
struct Hello {
  static constexpr int64_t current_protocol = 1;

  Key::Secret secret;
  int64_t protocol;
  int32_t rank;
  int32_t size;
  int64_t timeout_ms;
  ProcessName process;

  static Hello mine(const Key& key, int rank, int size, milliseconds timeout);
};

struct Arrival {
  Descriptor socket;
  Hello hello;
};

// A TCP client first gets the key's tag, so that it never sends the secret to some other server
// that listens at one of its candidate addresses.
class AuthListener {
 public:
  AuthListener(Descriptor listener, const Key& key, int expected_pes);
  void add(Descriptor listener) { listeners_.push_back(std::move(listener)); }

  // Sleeps until something happens here or on `others`, or until the deadline. Returns the PEs that
  // have authenticated, which may be none.
  std::vector<Arrival> wait(std::span<pollfd> others, Deadline deadline);

 private:
  struct Client {
    Arrival arrival;
    size_t received;
    Deadline deadline;
  };

  void accept_from(int listener);
  bool read_hello(Client& client) const;

  std::vector<Descriptor> listeners_;
  Key key_;
  size_t most_clients_;
  std::deque<Client> clients_;  // oldest first
};

}  // namespace gshmem::impl
