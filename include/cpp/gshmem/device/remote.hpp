// SPDX-License-Identifier: MIT
// What load and store cannot do goes to the NIC's queues or to the proxy. This chooses, and keeps
// the two in order: an operation on one route first waits for those it must follow on the other.
#pragma once

#include <gshmem/device/nic.hpp>

namespace gshmem::detail {

// Null unless this kernel can drive a queue to that member.
GSHMEM_DEVICE NicQueue* queue_for(const TeamState* state, int pe) {
  const Nic* const nic = has_gda_route ? nic_of(state) : nullptr;
  return nic != nullptr ? nic->by_pe[state->job_pes[pe]] : nullptr;
}

// After a request that the proxy does not answer. A kernel without gda counts its own too, for the
// quiet of a later kernel that has it.
GSHMEM_DEVICE void note_proxied(const TeamState* state) {
  if (Nic* const nic = nic_of(state)) fetch_add<Order::relaxed, uint64_t>(&nic->proxied.issued, 1);
}

// How many of those there have been, or 0 if all are known to be complete.
GSHMEM_DEVICE uint64_t outstanding_at_proxy(const TeamState* state) {
  const OutstandingCount& count = nic_of(state)->proxied;
  const uint64_t issued = load<Order::relaxed>(&count.issued);
  return load<Order::relaxed>(&count.completed) < issued ? issued : 0;
}

// One thread's request, for which the NIC's queues do not matter.
GSHMEM_DEVICE_OUTLINED inline uint64_t ask_host(const TeamState* state, const Request& request) {
  if constexpr (has_proxy_route) {
    const uint64_t value = call_proxy(state, request);
    if ((request.command.flags & Command::answered) == 0) note_proxied(state);
    return value;
  } else {
    if (request.command.kind == Command::fence) return 0;
    raise(*state, Fault::route_left_out, nullptr, 0, request.command.pe);
    return 0;
  }
}

// A queue keeps its own order, and is drained before a request goes to the proxy. So only the
// proxy's requests can be overtaken, and only by an operation that may take the NIC.
GSHMEM_DEVICE bool must_await_proxy(const TeamState* state, Command command) {
  const bool is_proxys = state->nic_atomics == 0 && command.op == uint8_t(Atomic::add);
  return command.kind == Command::fence || ((command.flags & Command::ordered) != 0 && !is_proxys);
}

// One of `size` threads' share of the NIC's queues.
GSHMEM_DEVICE_OUTLINED inline void drain_queues(const TeamState* state, unsigned rank,
                                                unsigned size) {
  GSHMEM_NO_UNROLL
  for (unsigned i = rank; i < nic_of(state)->n_queues; i += size) {
    QueueUser(state, nic_of(state)->queues + i).drain();
  }
}

// One thread's fence, or its store, load or update of a word.
GSHMEM_DEVICE_OUTLINED inline uint64_t ask_remote(const TeamState* state, Command command,
                                                  const void* word, uint64_t operand,
                                                  uint64_t expected) {
  const Request request{address_of(word), operand, expected, command};
  if (has_gda_route && nic_of(state) != nullptr) {
    if (const uint64_t issued =
            must_await_proxy(state, command) ? outstanding_at_proxy(state) : 0) {
      ask_host(state, {0, 0, 0, {Command::quiet, Command::answered, 0, 0, 0}});
      store<Order::relaxed>(&nic_of(state)->proxied.completed, issued);
    }
    if (request.command.kind == Command::fence) {
      if (nic_of(state)->gpus_keep_order == 0) drain_queues(state, 0, 1);
      return 0;
    }
    if (NicQueue* const queue = queue_for(state, request.command.pe)) {
      NicWord by_nic(state, queue, request);
      if (by_nic.run()) return by_nic.fetched();
      by_nic.drain();
    }
  }
  return ask_host(state, request);
}

// The group has synchronized. With gda it involves the host only if the proxy has had work.
template <class Group>
GSHMEM_DEVICE_OUTLINED void quiet_remote([[maybe_unused]] const TeamState* state,
                                         [[maybe_unused]] Group group) {
  if constexpr (has_proxy_route) {
    uint64_t issued = 0;
    if (has_gda_route && nic_of(state) != nullptr) {
      drain_queues(state, group.rank(), group.size());
      issued = once(group, [&] { return outstanding_at_proxy(state); });
      if (issued == 0) return;
    }
    quiet_by_proxy(state, group);
    if (issued != 0 && group.rank() == 0)
      store<Order::relaxed>(&nic_of(state)->proxied.completed, issued);
  }
}

// The group synchronizes. It returns once the local buffer is free or filled, unless the command
// leaves that to a quiet.
template <class Group>
GSHMEM_DEVICE_OUTLINED void transfer_remote(const TeamState* state, [[maybe_unused]] Group group,
                                            RemoteTransfer& transfer,
                                            [[maybe_unused]] bool sees_others_writes) {
  if constexpr (has_proxy_route) {
    if (NicQueue* const queue = queue_for(state, transfer.command().pe)) {
      gather_writes(group);
      NicTransfer by_nic(state, queue, transfer, group.rank(), group.size());
      if ((transfer.is_put() || sees_others_writes) && by_nic.run()) return group.sync();
      if (group.rank() == 0) by_nic.drain();
    }
    transfer_by_proxy(state, group, transfer, sees_others_writes);
    if (transfer.is_put() && group.rank() == 0) note_proxied(state);
  } else {
    raise(*state, Fault::route_left_out, transfer.remote(), 0, transfer.command().pe);
  }
}

}  // namespace gshmem::detail
