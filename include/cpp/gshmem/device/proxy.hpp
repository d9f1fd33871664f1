// SPDX-License-Identifier: MIT
// A kernel's side of the proxy's queue. remote.hpp calls it out of line, so load and store do not
// pay for it.
#pragma once

#include <gshmem/device/queue.hpp>
#include <gshmem/device/waiting.hpp>

/// @name The routes that a file's kernels can take
/// Define GSHMEM_DEVICE_ROUTES as a sum of these to leave the others' code out. Load and store is
/// always there. Without gda a kernel takes the proxy, and without that a call that needs it makes
/// the job fail.
/// @{
#define GSHMEM_DEVICE_ROUTE_PROXY 1
#define GSHMEM_DEVICE_ROUTE_GDA 2
#ifndef GSHMEM_DEVICE_ROUTES
#define GSHMEM_DEVICE_ROUTES (GSHMEM_DEVICE_ROUTE_PROXY | GSHMEM_DEVICE_ROUTE_GDA)
#endif
/// @}

namespace gshmem::detail {

inline constexpr bool has_proxy_route = ((GSHMEM_DEVICE_ROUTES)&GSHMEM_DEVICE_ROUTE_PROXY) != 0;
inline constexpr bool has_gda_route = ((GSHMEM_DEVICE_ROUTES)&GSHMEM_DEVICE_ROUTE_GDA) != 0;
static_assert(has_proxy_route || !has_gda_route, "GSHMEM_DEVICE_ROUTES: gda needs the proxy too");

// One thread's reservation of a slot. It is invalid if the job failed while it waited.
class Ticket {
 public:
  static constexpr uint64_t invalid = UINT64_MAX;

  GSHMEM_DEVICE Ticket(const TeamState& state, uint64_t number)
      : state_(state), entrance_(*in_global_memory(state.proxy)), number_(number) {}

  GSHMEM_DEVICE static uint64_t take(const TeamState& state) {
    QueueEntrance& entrance = *in_global_memory(state.proxy);
    const uint64_t number = take_ticket(&entrance.next_ticket);
    // The slot is only written after this, and a store cannot overtake the loads that decide on it.
    const bool has_room = spin(state, Thread{}, true, [&] {
      const uint64_t laps = load<Order::relaxed>(&entrance.laps[number % queue_slots]);
      const uint64_t served = load<Order::relaxed>(&entrance.known_served);
      if (laps != number / queue_slots) return false;
      if (served + queue_slots > number) return true;
      // Only the next in line for each slot asks the host.
      store<Order::relaxed>(&entrance.known_served, load<Order::relaxed>(&entrance.queue->served));
      return false;
    });
    return has_room ? number : invalid;
  }

  [[nodiscard]] GSHMEM_DEVICE char* payload() const { return queue().payloads[slot()]; }

  [[nodiscard]] GSHMEM_DEVICE Shape& shape() const { return queue().shapes[slot()]; }

  // It orders nothing. The command names a member of the team.
  GSHMEM_DEVICE void post(Request request) const {
    request.command.pe = state_.job_pes[request.command.pe];
    if constexpr (!has_gda_route) request.command.flags |= Command::after_nic;
    const uint64_t parts[] = {request.address, request.operand, request.expected,
                              bit_cast<uint64_t>(request.command)};
    uint64_t* words = queue().requests[slot()];
    const uint64_t stamp = stamp_of(number_);
    GSHMEM_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      store_pair(words + 2 * i, stamp | (parts[i] & UINT32_MAX), stamp | parts[i] >> 32);
    }
  }

  // The group waits, and its first thread gets the value: zero if the job has failed. It orders
  // nothing.
  template <class Group>
  [[nodiscard]] GSHMEM_DEVICE uint64_t answer(Group group) const {
    const uint64_t* words = queue().answers[slot()];
    const uint64_t stamp = stamp_of(number_);
    uint64_t low = 0;
    uint64_t high = 0;
    const bool came = spin(state_, group, group.rank() == 0, [&] {
      low = load<Order::relaxed>(words) ^ stamp;
      high = load<Order::relaxed>(words + 1) ^ stamp;
      return (low | high) >> 32 == 0;
    });
    return came ? high << 32 | low : 0;
  }

  // Once the answer and the payload have been read.
  GSHMEM_DEVICE void release() const {
    store<Order::relaxed>(&entrance_.laps[slot()], number_ / queue_slots + 1);
  }

 private:
  [[nodiscard]] GSHMEM_DEVICE Queue& queue() const { return *in_global_memory(entrance_.queue); }
  [[nodiscard]] GSHMEM_DEVICE size_t slot() const { return number_ % queue_slots; }

  const TeamState& state_;
  QueueEntrance& entrance_;
  uint64_t number_;
};

// One thread's request for anything but a put or a get.
GSHMEM_DEVICE uint64_t call_proxy(const TeamState* state, const Request& request) {
  const uint64_t number = Ticket::take(*state);
  if (number == Ticket::invalid) return 0;
  const Ticket ticket(*state, number);
  ticket.post(request);
  const uint64_t value =
      (request.command.flags & Command::answered) != 0 ? ticket.answer(Thread{}) : 0;
  ticket.release();
  return value;
}

// The group has synchronized. All its threads wait, since they may have work items to run.
template <class Group>
GSHMEM_DEVICE void quiet_by_proxy(const TeamState* state, Group group) {
  const uint64_t number = once(group, [&] { return Ticket::take(*state); });
  if (number == Ticket::invalid) return;
  const Ticket ticket(*state, number);
  if (group.rank() == 0) ticket.post({0, 0, 0, {Command::quiet, Command::answered, 0, 0, 0}});
  (void)ticket.answer(group);
  if (group.rank() == 0) ticket.release();
}

// Between a slot's payload, where they are dense, and `rows` blocks of `width` bytes. It is kept
// plain, since every kernel that transfers pays for its registers.
template <class Group>
GSHMEM_DEVICE void copy_payload(Group group, bool inward, char* payload, char* local,
                                ptrdiff_t stride, unsigned width, unsigned rows) {
  with_width<16>(address_of(local) | stride | width, [&](auto word) {
    constexpr unsigned step = decltype(word)::value;
    GSHMEM_NO_UNROLL
    for (unsigned at = step * group.rank(); at < rows * width; at += step * group.size()) {
      char* there = local + at / width * stride + at % width;
      write(inward ? payload + at : there, read<step>(inward ? there : payload + at));
    }
  });
}

// What is left of a put or a get, and the piece of it that goes next. Its outlined members keep it
// in memory: every kernel that transfers would pay for the registers that it held during a wait.
class RemoteTransfer {
 public:
  GSHMEM_DEVICE RemoteTransfer(Command command, const char* remote, char* local, const Shape& shape)
      : command_(command),
        remote_(remote),
        local_(local),
        remote_stride_(command.kind == Command::put ? shape.dest_stride : shape.source_stride),
        local_stride_(command.kind == Command::put ? shape.source_stride : shape.dest_stride),
        block_(shape.contiguous() ? shape.bytes() : shape.block),
        count_(shape.contiguous() ? 1 : shape.count) {}

  [[nodiscard]] GSHMEM_DEVICE Command command() const { return command_; }
  [[nodiscard]] GSHMEM_DEVICE const char* remote() const { return remote_; }
  [[nodiscard]] GSHMEM_DEVICE char* local() const { return local_; }
  [[nodiscard]] GSHMEM_DEVICE ptrdiff_t remote_stride() const { return remote_stride_; }
  [[nodiscard]] GSHMEM_DEVICE ptrdiff_t local_stride() const { return local_stride_; }
  [[nodiscard]] GSHMEM_DEVICE size_t block() const { return block_; }
  [[nodiscard]] GSHMEM_DEVICE size_t count() const { return count_; }
  [[nodiscard]] GSHMEM_DEVICE bool is_put() const { return command_.kind == Command::put; }
  [[nodiscard]] GSHMEM_DEVICE bool suits_host(size_t least_bytes) const {
    return block_ * count_ > least_bytes && is_global(local_);
  }

  template <class Group>
  GSHMEM_DEVICE_OUTLINED void copy_piece(Group group, char* payload) const {
    copy_payload(group, is_put(), payload, local_ + at_, local_stride_, width(), rows());
  }

  // `by_host` asks for all of it, straight from or to the local buffer.
  GSHMEM_DEVICE_OUTLINED void post(const TeamState* state, uint64_t number, bool by_host) const {
    const Ticket ticket(*state, number);
    const ptrdiff_t stride = by_host ? local_stride_ : width();
    ticket.shape() = {by_host ? block_ : width(), by_host ? count_ : rows(),
                      is_put() ? remote_stride_ : stride, is_put() ? stride : remote_stride_};
    release_fence();
    Command command = command_;
    if (by_host || !is_put()) command.flags = Command::answered;
    ticket.post({address_of(remote_ + at_), by_host ? address_of(local_) : 0, 0, command});
  }

  // Returns whether there is another piece.
  GSHMEM_DEVICE_OUTLINED bool next_piece() {
    const unsigned done = rows();
    at_ = at_ + width();
    if (at_ < block_) return true;
    at_ = 0;
    count_ = count_ - done;
    remote_ = remote_ + done * remote_stride_;
    local_ = local_ + done * local_stride_;
    return count_ != 0;
  }

 private:
  [[nodiscard]] GSHMEM_DEVICE unsigned width() const {
    return static_cast<unsigned>(smaller(block_ - at_, payload_size));
  }
  [[nodiscard]] GSHMEM_DEVICE unsigned rows() const {
    const unsigned most = block_ <= payload_size ? unsigned{payload_size} / width() : 1;
    return static_cast<unsigned>(smaller<size_t>(most, count_));
  }

  Command command_;
  const char* remote_;
  char* local_;
  ptrdiff_t remote_stride_;
  ptrdiff_t local_stride_;
  size_t block_;
  size_t count_;
  size_t at_ = 0;  // within the block
};

// Returns once the local buffer is free or filled. A large one is left to the host, unless the
// kernel might not see what that brings; all else passes through the slots, piece by piece.
template <class Group>
GSHMEM_DEVICE void transfer_by_proxy(const TeamState* state, Group group, RemoteTransfer& transfer,
                                     bool sees_host_copies) {
  // Leaving it to the host costs about as much as eight trips across the bus.
  const bool by_host = transfer.suits_host(smaller<size_t>(4 * payload_size, 512 * group.size())) &&
                       (transfer.is_put() || sees_host_copies);
  GSHMEM_NO_UNROLL
  do {
    const uint64_t number = once(group, [&] { return Ticket::take(*state); });
    if (number == Ticket::invalid) return;
    const Ticket ticket(*state, number);
    if (transfer.is_put() && !by_host) transfer.copy_piece(group, ticket.payload());
    gather_writes(group);
    if (group.rank() == 0) transfer.post(state, number, by_host);
    if (by_host || !transfer.is_put()) {
      (void)ticket.answer(group);
      if (group.rank() == 0) ordering_fence();
      group.sync();
      if (!by_host) transfer.copy_piece(group, ticket.payload());
      group.sync();
    }
    if (group.rank() == 0) ticket.release();
  } while (!by_host && transfer.next_piece());
}

}  // namespace gshmem::detail
