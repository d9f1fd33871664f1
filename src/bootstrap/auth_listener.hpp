// Accepts connections, and passes on only those whose callers have a key's secret.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "bootstrap/handshake.hpp"
#include "bootstrap/process.hpp"

namespace gshmem::impl {

// What a PE sends after the handshake. The layout stays, so that versions can tell each other
// apart.
struct Hello {
  static constexpr int64_t current_protocol = 1;

  int64_t protocol;
  int32_t rank;
  int32_t size;
  int64_t timeout_ms;
  ProcessName process;

  static Hello mine(int rank, int size, milliseconds timeout);
};

struct Arrival {
  Descriptor socket;
  Hello hello;
};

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
    Handshake handshake;
    size_t received;  // of the hello
    Deadline deadline;
  };

  void accept_from(int listener);
  static bool read_hello(Client& client);

  std::vector<Descriptor> listeners_;
  Key key_;
  size_t most_clients_;
  std::deque<Client> clients_;  // oldest first
};

}  // namespace gshmem::impl
