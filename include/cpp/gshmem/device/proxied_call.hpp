// SPDX-License-Identifier: MIT
// A kernel's side of collective_queue.hpp.
#pragma once

#include <gshmem/detail/algorithms.hpp>
#include <gshmem/device/barrier.hpp>
#include <gshmem/device/collective_queue.hpp>

namespace gshmem::detail {

// A NIC reads large blocks straight from GPU memory, which beats two trips across the bus.
GSHMEM_HOST_DEVICE bool is_proxied(const Handle& handle, const Call& call) {
  constexpr size_t least_for_rdma = size_t{256} << 10;
  const bool suits_rdma = call.kind == Collective::alltoall && handle.has_rdma != 0 &&
                          call.shape.count >= least_for_rdma;
  return handle.remote != 0 && call.shape.bytes() != 0 && !call.strided && !suits_rdma;
}

// One thread's view of a call, in few registers: its outlined members keep it in memory.
class ProxiedCall {
 public:
  GSHMEM_DEVICE ProxiedCall(TeamMemory* memory, PackedCall call)
      : state_(&memory->state), request_{call.bits, 0, 0, 0, 0, {}} {}

  // Completes the threads' operations, and waits for the team. Returns the offer's path if all
  // members have made the same offer.
  template <class Group>
  GSHMEM_DEVICE Path barrier(Group group, const Offer& offer) {
    group.sync();
    if (!begin()) return Path::failed;
    describe(offer);
    quiet_remote(state_, group);
    post(group);
    return await(group) ? merged_path() : Path::failed;
  }

  template <class X>
  GSHMEM_DEVICE bool run(const X& x, AnyReducer reducer, const Call& call) {
    x.group().sync();
    if (!begin()) return false;
    cut(reducer, call, x.n_pes());
    GSHMEM_NO_UNROLL
    while (received_ < call.shape.count) {
      if (sent_ < call.shape.count && next_ - oldest_ < 2) {
        describe(call, x.my_pe());
        copy(x, outgoing(call, x.my_pe(), x.n_pes()));
        post(x.group());
      } else {
        if (!await(x.group())) return false;
        copy(x, incoming(call, x.n_pes()));
      }
    }
    return true;
  }

 private:
  // A piece of every member's block, or of the one array.
  struct Rows {
    char* dest;
    const char* source;
    Shape shape;
  };

  [[nodiscard]] GSHMEM_DEVICE const TeamState& state() const { return *in_global_memory(state_); }
  [[nodiscard]] GSHMEM_DEVICE CollectiveQueue& queue() const {
    return *in_global_memory(state().collectives);
  }
  [[nodiscard]] GSHMEM_DEVICE CollectiveQueue::Slot& slot(uint64_t number) const {
    return queue().slots[number % 2];
  }
  [[nodiscard]] GSHMEM_DEVICE char* buffer(uint64_t number) const {
    return queue().buffer(number, state().piece_room);
  }

  // After a failure the host may still be using the slots.
  GSHMEM_DEVICE_OUTLINED bool begin() {
    oldest_ = next_ = state().proxied_pieces;
    if (!has_proxy_route) raise(state(), Fault::route_left_out, nullptr, 0, state().job_pe);
    return has_proxy_route && next_ != gave_up;
  }

  GSHMEM_DEVICE_OUTLINED void describe(const Offer& offer) {
    request_.piece = PackedCall::of(Collective::barrier).bits;
    request_.path = static_cast<uint64_t>(offer.path);
    GSHMEM_UNROLL
    for (int k = 0; k < max_places; ++k) {
      request_.places[k] = k < offer.places_sent() ? offer.places.at[k] : 0;
    }
  }
  [[nodiscard]] GSHMEM_DEVICE_OUTLINED Path merged_path() const {
    return static_cast<Path>(load<Order::relaxed>(&slot(oldest_ - 1).request.path));
  }

  GSHMEM_DEVICE_OUTLINED void cut(AnyReducer reducer, const Call& call, int n_pes) {
    const auto room = static_cast<uint32_t>(state().piece_room);
    piece_bytes_ = (call.scatters() || call.gathers() ? room / n_pes : room) / 16 * 16;
    reducer_ = reducer;
    request_.root = call.root;
  }

  // It is in place unless the source has a block for each member.
  GSHMEM_DEVICE_OUTLINED void describe(const Call& call, int my_pe) {
    const size_t bytes = smaller(piece_bytes_, call.shape.count - sent_);
    request_.piece = Call{call.kind, nullptr, nullptr, single_bytes(bytes)}.packed(reducer_).bits;
    request_.source_offset = call.scatters()  ? state().piece_room
                             : call.gathers() ? my_pe * bytes
                                              : 0;
  }

  GSHMEM_DEVICE_OUTLINED Rows& outgoing(const Call& call, int my_pe, int n_pes) {
    const size_t bytes = PackedCall{request_.piece}.bytes();
    const size_t count = !call.reads_source(my_pe) ? 0 : call.scatters() ? n_pes : 1;
    rows_ = {
        buffer(next_) + request_.source_offset,
        advance(call.source, count != 0 ? sent_ : 0),
        {bytes, count, static_cast<ptrdiff_t>(bytes), static_cast<ptrdiff_t>(call.shape.count)}};
    sent_ += bytes;
    return rows_;
  }

  GSHMEM_DEVICE_OUTLINED Rows& incoming(const Call& call, int n_pes) {
    const size_t bytes = smaller(piece_bytes_, call.shape.count - received_);
    const size_t count = call.gathers() ? n_pes : 1;
    rows_ = {
        advance(call.dest, received_),
        buffer(oldest_ - 1),
        {bytes, count, static_cast<ptrdiff_t>(call.shape.count), static_cast<ptrdiff_t>(bytes)}};
    received_ += bytes;
    return rows_;
  }

  // A contiguous copy keeps more bytes in flight, so long rows go one by one.
  template <class X>
  GSHMEM_DEVICE static void copy(const X& x, Rows& rows) {
    if (rows.shape.block < (size_t{32} << 10)) return x.copy(rows.dest, rows.source, rows.shape);
    GSHMEM_NO_UNROLL
    for (; rows.shape.count != 0; --rows.shape.count) {
      x.copy(rows.dest, rows.source, Shape{rows.shape.block});
      rows.dest += rows.shape.dest_stride;
      rows.source += rows.shape.source_stride;
    }
  }

  template <class Group>
  GSHMEM_DEVICE_OUTLINED void post(Group group) {
    gather_writes(group);
    ++next_;
    if (group.rank() != 0) return;
    const_cast<TeamState&>(state()).proxied_pieces = next_;
    slot(next_ - 1).request = request_;
    store<Order::release>(&slot(next_ - 1).posted, next_);
  }

  // The host reports a long wait, since it knows whom it is for.
  template <class Group>
  GSHMEM_DEVICE_OUTLINED bool await(Group group) {
    ++oldest_;
    const auto is_done = [&] { return load<Order::acquire>(&slot(oldest_ - 1).done) == oldest_; };
    if (spin(state_, group, group.rank() == 0, is_done)) return true;
    if (group.rank() == 0) const_cast<TeamState&>(state()).proxied_pieces = gave_up;
    return false;
  }

  static constexpr uint64_t gave_up = UINT64_MAX;

  const TeamState* state_;
  CollectiveRequest request_;
  AnyReducer reducer_;
  size_t sent_ = 0;  // these three are of one block
  size_t received_ = 0;
  size_t piece_bytes_ = 0;
  uint64_t oldest_ = 0;  // the pieces from this one to the next are with the host
  uint64_t next_ = 0;
  Rows rows_{};
};

}  // namespace gshmem::detail
