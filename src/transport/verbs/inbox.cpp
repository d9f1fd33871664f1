#include "transport/verbs/inbox.hpp"

#include <algorithm>

namespace gshmem::impl::verbs {
namespace {

// Receives may take half of the completion queue.
int depth_for(const ibv_device_attr& device, int n_pes) {
  const int completions = device.max_cqe / 2;
  return device.max_srq != 0 ? std::min({256, device.max_srq_wr, completions})
                             : std::min({16, device.max_qp_wr, completions / n_pes});
}

}  // namespace

Inbox::Inbox(const Port& port, int n_pes, uint32_t message_bytes)
    : port_(port),
      n_pes_(n_pes),
      message_bytes_(message_bytes),
      depth_(depth_for(port.limits(), n_pes)) {
  if (depth_ == 0) {
    fail(GSHMEM_ERR_UNSUPPORTED, port.name(),
         " has no shared receive queues, and too small a "
         "completion queue for ",
         n_pes, " PEs");
  }
  if (port.limits().max_srq == 0) return;
  ibv_srq_init_attr wanted{nullptr, {static_cast<uint32_t>(depth_), 1, 0}};
  shared_ = port.own(ibv_create_srq(port.domain(), &wanted), "make a shared receive queue");
  add_pool(nullptr);
}

void Inbox::describe(ibv_qp_init_attr& wanted) const {
  wanted.srq = shared_.get();
  wanted.cap.max_recv_wr = shared_ ? 0 : depth_;
  wanted.cap.max_recv_sge = shared_ ? 0 : 1;
}

void Inbox::attach(ibv_qp& pair) {
  if (!shared_) add_pool(&pair);
}

// A queue pair that has failed would flush its own buffer again.
void Inbox::reuse(const ibv_wc& done) const {
  if (shared_ || done.status == IBV_WC_SUCCESS) post(done.wr_id);
}

void Inbox::add_pool(ibv_qp* pair) {
  const uint64_t first = pools_.size() * depth_;
  pools_.push_back({Buffers(port_, depth_, message_bytes_), pair});
  for (int i = 0; i < depth_; ++i) post(first + i);
}

void Inbox::post(uint64_t id) const {
  const Pool& pool = pools_[id / depth_];
  ibv_sge sge = pool.buffers.sge(id % depth_);
  ibv_recv_wr request{id, nullptr, &sge, 1};
  ibv_recv_wr* refused = nullptr;
  port_.check(shared_ ? ibv_post_srq_recv(shared_.get(), &request, &refused)
                      : ibv_post_recv(pool.pair, &request, &refused),
              "await a message");
}

}  // namespace gshmem::impl::verbs
