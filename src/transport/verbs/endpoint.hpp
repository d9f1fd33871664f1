// All that a wire makes on its port, and the search for ports that reach each other.
#pragma once

#include "transport/verbs/connections.hpp"
#include "transport/verbs/inbox.hpp"

namespace gshmem::impl::verbs {

struct Endpoint {
  static constexpr uint32_t message_bytes = 8192;

  Endpoint(const WireSetup& setup, ChosenPort chosen);

  // A connection's, ready to receive.
  Owned<ibv_qp> make_queue_pair();

  std::shared_ptr<Port> port;  // the queues of kernels may outlive a wire that has failed
  SendCredits::Limits sends;
  SendCredits credits;
  Inbox inbox;
  Buffers outbox;
  Owned<ibv_cq> completions;
  Datagrams datagrams;
  ibv_qp_init_attr qp_attributes{};  // of every connection
};

// Collective. Starts with the PEs' endpoints, and moves them to other ports until they reach each
// other. If none do, all fail with what was wrong with the first.
Directory join_reachable(Bootstrap& bootstrap, const WireSetup& setup,
                         std::optional<Endpoint>& endpoint);

}  // namespace gshmem::impl::verbs
