// The buffers in which a PE's connections receive: one shared queue of them, or on a device without
// such queues, a few for each connection.
#pragma once

#include <deque>

#include "transport/verbs/memory.hpp"

namespace gshmem::impl::verbs {

class Inbox {
 public:
  Inbox(const Port& port, int n_pes, uint32_t message_bytes);

  // The most receives that can be posted at a time. Their ids are below it.
  [[nodiscard]] int capacity() const { return shared_ ? depth_ : depth_ * n_pes_; }

  // Fills in how a connection's queue pair receives.
  void describe(ibv_qp_init_attr& wanted) const;
  // For each such pair, once it is made.
  void attach(ibv_qp& pair);

  [[nodiscard]] std::span<const std::byte> message(const ibv_wc& done) const {
    return {pools_[done.wr_id / depth_].buffers[done.wr_id % depth_], done.byte_len};
  }
  // After any completion of a receive.
  void reuse(const ibv_wc& done) const;

 private:
  struct Pool {
    Buffers buffers;
    ibv_qp* pair;  // null for the shared queue
  };

  void add_pool(ibv_qp* pair);
  void post(uint64_t id) const;

  const Port& port_;
  int n_pes_;
  uint32_t message_bytes_;
  int depth_;  // of a queue
  std::deque<Pool> pools_;
  Owned<ibv_srq> shared_;
};

}  // namespace gshmem::impl::verbs
