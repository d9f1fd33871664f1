// SPDX-License-Identifier: MIT
// What load and store cannot do goes to the NIC's queues or to the proxy. This chooses, and keeps
// the two in order: an operation on one route first waits for those it must follow on the other.
#pragma once

#include <gshmem/device/nic.hpp>

namespace gshmem::detail {

// Null unless this kernel can drive a queue to that member.
GSHMEM_DEVICE_OUTLINED inline NicQueue* queue_for(const TeamState* state, int pe) {
  const Nic* const nic = has_gda_route ? nic_of(state) : nullptr;
  return nic != nullptr ? nic->by_pe[state->job_pes[pe]] : nullptr;
}

// Before a request to the proxy, which must not overtake what kernels have posted to that member.
GSHMEM_DEVICE void drain_nic_queue(const TeamState* state, int pe) {
  if (NicQueue* const queue = queue_for(state, pe)) QueueUser(state, queue).drain();
}

// After a request that the proxy does not answer. A kernel without gda counts its own too, for the
// quiet of a later kernel that has it.
GSHMEM_DEVICE_OUTLINED inline void note_proxied(const TeamState* state) {
  if (Nic* const nic = nic_of(state)) fetch_add<Order::relaxed, uint64_t>(&nic->proxied.issued, 1);
}

// How many of those there have been, or 0 if all are known to be complete.
GSHMEM_DEVICE uint64_t outstanding_at_proxy(const TeamState* state) {
  const OutstandingCount& count = nic_of(state)->proxied;
  const uint64_t issued = load<Order::relaxed>(&count.issued);
  return load<Order::relaxed>(&count.completed) < issued ? issued : 0;
}

// One thread's request, for which the NIC's queues do not matter.
GSHMEM_DEVICE void ask_host(Ticket& ticket) {
  const Command& command = ticket.request.command;
  if constexpr (has_proxy_route) {
    call_proxy(ticket, Thread{});
    if ((command.flags & Command::answered) == 0) note_proxied(ticket.state());
  } else if (command.kind != Command::fence) {
    raise(*ticket.state(), Fault::route_left_out, nullptr, 0, command.pe);
  }
}

// A queue is drained before a request goes to the proxy. So between the two routes, only the
// proxy's requests can be overtaken, and only by an operation that may take the NIC.
GSHMEM_DEVICE bool must_await_proxy(const TeamState* state, Command command) {
  const bool is_proxys = state->nic_atomics == 0 && command.op == uint8_t(Atomic::add);
  return command.kind == Command::fence || ((command.flags & Command::ordered) != 0 && !is_proxys);
}

// Completes what kernels have given to the NIC's queues or to the proxy.
class RemoteQuiet {
 public:
  GSHMEM_DEVICE explicit RemoteQuiet(const TeamState* state)
      : ticket_(state, {0, 0, 0, {Command::quiet, Command::answered, 0, 0, 0}}),
        user_(state, nullptr) {}

  [[nodiscard]] GSHMEM_DEVICE bool has_nic() const {
    return has_gda_route && nic_of(ticket_.state()) != nullptr;
  }

  template <class Group>
  GSHMEM_DEVICE void drain_queues(Group group) {
    GSHMEM_NO_UNROLL
    for (next_ = group.rank(); next_ < nic_of(ticket_.state())->n_queues; next_ += group.size()) {
      user_.use(nic_of(ticket_.state())->queues + next_);
      user_.drain();
    }
  }

  // With gda it involves the host only if the proxy has had work.
  template <class Group>
  GSHMEM_DEVICE void await_proxy(Group group) {
    if (has_nic()) {
      issued_ = once(group, [&] { return outstanding_at_proxy(ticket_.state()); });
      if (issued_ == 0) return;
    }
    call_proxy(ticket_, group);
    if (issued_ != 0 && group.rank() == 0)
      store<Order::relaxed>(&nic_of(ticket_.state())->proxied.completed, issued_);
  }

 private:
  Ticket ticket_;
  QueueUser user_;
  uint64_t issued_ = 0;
  unsigned next_ = 0;
};

// One thread's fence, or its store, load or update of a word.
GSHMEM_DEVICE_OUTLINED inline uint64_t ask_remote(const TeamState* state, Command command,
                                                  const void* word, uint64_t operand,
                                                  uint64_t expected) {
  Ticket ticket(state, {address_of(word), operand, expected, command});
  const Request& request = ticket.request;
  if (has_gda_route && nic_of(state) != nullptr) {
    if (must_await_proxy(state, command)) RemoteQuiet(state).await_proxy(Thread{});
    if (request.command.kind == Command::fence) {
      RemoteQuiet(ticket.state()).drain_queues(Thread{});
      return 0;
    }
    if (NicQueue* const queue = queue_for(ticket.state(), request.command.pe)) {
      NicWord by_nic(ticket.state(), queue, request);
      if (by_nic.run()) return by_nic.fetched();
      by_nic.drain();
    }
  }
  ask_host(ticket);
  return ticket.answer;
}

// The group has synchronized.
template <class Group>
GSHMEM_DEVICE_OUTLINED void quiet_remote([[maybe_unused]] const TeamState* state,
                                         [[maybe_unused]] Group group) {
  if constexpr (has_proxy_route) {
    RemoteQuiet quiet(state);
    if (quiet.has_nic()) quiet.drain_queues(group);
    quiet.await_proxy(group);
  }
}

// The group synchronizes. It returns once the local buffer is free or filled, unless the command
// leaves that to a quiet.
template <class Group>
GSHMEM_DEVICE_OUTLINED void transfer_remote([[maybe_unused]] Group group,
                                            RemoteTransfer& transfer) {
  if constexpr (has_proxy_route) {
    if (NicQueue* const queue = queue_for(transfer.state(), transfer.command().pe)) {
      gather_writes(group);
      NicTransfer by_nic(transfer.state(), queue, transfer, group.rank(), group.size());
      if (transfer.allows_dma() && by_nic.run()) return group.sync();
      if (group.rank() == 0) by_nic.drain();
    }
    transfer.by_proxy(group);
    if (transfer.is_put() && group.rank() == 0) note_proxied(transfer.state());
  } else {
    raise(*transfer.state(), Fault::route_left_out, transfer.remote(), 0, transfer.command().pe);
  }
}

}  // namespace gshmem::detail
