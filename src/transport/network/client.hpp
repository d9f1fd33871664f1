// Cuts this PE's operations into pieces, and gives each its way: a record, a payload, or the NIC's
// one-sided access.
#pragma once

#include "transport/network/requests.hpp"

namespace gshmem::impl::net {

// How much of an operation has been started.
struct Cursor {
  size_t bytes = 0;
  GpuStager::Serial staging = 0;  // that the next piece waits for
  Ticket local_in_use_by = 0;     // the last transfer that holds on to the local buffer
};

class Client {
 public:
  Client(Channels& channels, GpuStager& stager, Registry& registry, Requests& requests,
         bool nic_atomics);

  [[nodiscard]] const Bounce& bounce() const { return bounce_; }

  // Starts as much as there is room for, and returns whether that is all of it.
  bool start(const Op& op, Cursor& cursor);
  // Pushes writes of other queues, which the peer's NIC has acknowledged, into its GPU's memory.
  void flush_gpu_writes(int pe, RemoteMemory on_gpu);

 private:
  static constexpr size_t small_bytes = size_t{8} << 10;

  [[nodiscard]] Op piece_for_record(const Op& op, const Cursor& cursor) const;
  // These start the beginning of an operation, and return its size: 0 for want of room.
  size_t start_piece(const Op& op, Cursor& cursor);
  size_t send_record(const Op& op, Cursor& cursor);
  size_t send_payload(const Op& op, Cursor& cursor);
  // Empty leaves it to records.
  std::optional<size_t> access_one_sided(const Op& op, Cursor& cursor);
  size_t start_nic_atomic(const Op& op);
  // Returns the ticket of a read that pushes an unordered write into the GPU's memory.
  Ticket flush_after(Ticket write, int pe, RemoteMemory on_gpu);

  // A transfer for which a bounce buffer stands in for the local one.
  struct Bounced {
    char* buffer;
    Ticket ticket;
    GpuStager::Serial filling;
  };
  Bounced start_bounced(const Op& op, Bounce& bounce, Cursor& cursor);
  // Null until it has come.
  const Key* key_for(Target target);
  [[nodiscard]] const Registration* require_cells() const;

  Channels& channels_;
  GpuStager& stager_;
  Registry& registry_;
  Requests& requests_;
  Payloads* payloads_;
  Rdma* rdma_;
  bool nic_atomics_;
  size_t largest_piece_;
  size_t largest_transfer_;
  Bounce bounce_{Bounce::large, 8};
  Bounce small_buffers_{small_bytes, 64};  // for small reads and the results of atomics
  char* sink_ = small_buffers_.take();     // for reads whose data nobody wants
  const Registration* bounce_registration_ = registry_.add(bounce_);
  const Registration* small_registration_ = registry_.add(small_buffers_);
};

}  // namespace gshmem::impl::net
