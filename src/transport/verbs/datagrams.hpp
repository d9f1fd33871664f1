// The one unreliable queue pair through which a PE reaches any other without a connection.
#pragma once

#include "transport/verbs/memory.hpp"

namespace gshmem::impl::verbs {

// How two PEs agree on a connection by datagrams, which may be lost, duplicated or reordered. The
// protocol is symmetric, so either end may start, or both: each sends its queue pair number and its
// stage, and an end that has data to send repeats that until it is ready.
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

struct Datagram {
  enum class Kind : uint8_t { probe, handshake, disconnect };

  uint64_t job = 0;
  uint32_t pe = 0;      // the sender
  uint32_t number = 0;  // a probe's network, or a handshake's queue pair
  Kind kind = Kind::probe;
  Stage stage = Stage::created;
  std::array<uint8_t, 6> unused{};
};

class Datagrams {
 public:
  // An address handle, which a datagram in flight keeps alive.
  using Route = std::shared_ptr<ibv_ah>;

  // How many times to send a datagram that is never acknowledged.
  static constexpr int copies = 3;

  explicit Datagrams(Port& port);

  [[nodiscard]] uint32_t number() const { return pair_->qp_num; }
  [[nodiscard]] ibv_cq* completions() const { return completions_.get(); }
  [[nodiscard]] bool all_sent() const { return posted_ == finished_; }

  // False if the queue is full. Only receive() makes room.
  bool send(const Route& route, uint32_t peer_qp, const Datagram& datagram);
  std::optional<Datagram> receive();

 private:
  static constexpr uint32_t send_depth = 64;
  static constexpr uint32_t receive_depth = 256;

  void post_receive(uint64_t buffer);

  const Port& port_;
  Buffers buffers_;  // those for sending come first
  std::array<Route, send_depth> routes_;
  Owned<ibv_cq> completions_;
  Owned<ibv_qp> pair_;
  uint64_t posted_ = 0;
  uint64_t finished_ = 0;
};

}  // namespace gshmem::impl::verbs
