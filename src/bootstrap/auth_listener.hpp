// Accepts connections and lets through only those that show a key's secret.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "bootstrap/key.hpp"
#include "bootstrap/process.hpp"
#include "bootstrap/socket.hpp"

namespace gshmem::impl {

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

// A TCP caller is first sent the key's tag, so that it need not show the secret to whatever else
// may listen at one of its candidate addresses.
class AuthListener {
 public:
  AuthListener(std::vector<Descriptor> listeners, const Key& key, int expected_pes);

  // Sleeps until something happens here or on `others`, or until the deadline. Returns the PEs that
  // have got through, which may be none.
  std::vector<Arrival> wait(std::span<pollfd> others, Deadline deadline);

 private:
  struct Caller {
    Arrival arrival;
    size_t received;
    Deadline deadline;
  };

  void accept_from(int listener);
  bool hear(Caller& caller) const;

  std::vector<Descriptor> listeners_;
  Key key_;
  size_t most_callers_;
  std::deque<Caller> callers_;  // oldest first
};

}  // namespace gshmem::impl
