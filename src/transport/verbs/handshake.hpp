// How two PEs agree on a connection by datagrams, which may be lost, duplicated or reordered. The
// protocol is symmetric, so either end may start, or both: each sends its queue pair number and its
// stage, and an end that has data to send repeats that until it is ready.
#pragma once

#include <cstdint>

namespace gshmem::impl::verbs {

enum class Stage : uint8_t {
  created,    // the queue pair exists
  connected,  // it accepts the peer's packets
  ready       // the peer's accepts ours too
};

struct Reaction {
  bool connect;  // our queue pair, to the one in the datagram
  Stage stage;   // ours from now on
  bool reply;
};

constexpr Reaction on_handshake(Stage ours, Stage theirs) {
  const bool ready = ours == Stage::ready || theirs != Stage::created;
  return {ours == Stage::created, ready ? Stage::ready : Stage::connected, theirs != Stage::ready};
}

}  // namespace gshmem::impl::verbs
