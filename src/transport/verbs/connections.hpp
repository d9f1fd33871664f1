// A PE's reliable connections, each made when either end first needs it.
#pragma once

#include <chrono>
#include <deque>
#include <utility>

#include "transport/verbs/directory.hpp"
#include "transport/verbs/send_credits.hpp"

namespace gshmem::impl::verbs {

struct Connection {
  int pe = 0;
  Stage stage = Stage::made;
  bool lost = false;
  bool departed = false;  // the peer has closed its wire
  Owned<ibv_qp> pair;

  // For the wire.
  SendCredits::Queue queue;
  bool may_have_tail = false;

  // For the handshake.
  Datagrams::Route route;
  bool wanted = false;
  std::chrono::milliseconds waited{0};
  std::chrono::steady_clock::time_point greeted;
};

class Connections {
 public:
  using Clock = std::chrono::steady_clock;

  struct Loss {
    Connection* connection;
    std::string reason;
  };

  // Every queue pair is made from `pattern`.
  Connections(const Port& port, Datagrams& datagrams, Directory directory, int my_pe,
              const ibv_qp_init_attr& pattern, std::chrono::milliseconds patience);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  // Tells the peers, which would otherwise wait for acknowledgements that cannot come.
  ~Connections();

  [[nodiscard]] const Directory& directory() const { return directory_; }
  [[nodiscard]] const std::deque<Connection>& all() const { return all_; }

  // Null if neither end has asked for it, or if there is no such PE.
  [[nodiscard]] Connection* find(size_t pe) const {
    return pe < by_pe_.size() ? by_pe_[pe] : nullptr;
  }
  [[nodiscard]] Connection* with_queue_pair(uint32_t number);

  // Null until the connection is ready or lost.
  Connection* reach(int pe) {
    Connection* connection = by_pe_[pe];
    const bool settled =
        connection != nullptr && (connection->stage == Stage::ready || connection->lost);
    return settled ? connection : call(pe);
  }

  // Answers greetings, and repeats those without an answer.
  void advance();

  // Stops the queue pair. `cause` completes "the peer at ... ".
  void lose(Connection& connection, std::string_view cause);
  std::vector<Loss> take_losses() { return std::exchange(losses_, {}); }

 private:
  Connection& open(int pe);
  Connection* call(int pe);
  void on_datagram(const Datagram& datagram);
  void repeat_greetings();
  bool send(Connection& connection, Datagram::Kind kind);
  template <class Step>
  void or_lose(Connection& connection, Step step);

  const Port& port_;
  Datagrams& datagrams_;
  Directory directory_;
  int my_pe_;
  ibv_qp_init_attr pattern_;
  std::chrono::milliseconds patience_;
  std::deque<Connection> all_;
  std::vector<Connection*> by_pe_;
  std::vector<Connection*> calling_;
  std::vector<Loss> losses_;
};

}  // namespace gshmem::impl::verbs
