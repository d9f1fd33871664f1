#include "transport/verbs/datagrams.hpp"

#include <cstring>

namespace gshmem::impl::verbs {
namespace {

// Every received datagram starts with room for a routing header.
constexpr uint32_t received_bytes = sizeof(ibv_grh) + sizeof(Datagram);

}  // namespace

Datagrams::Datagrams(Port& port)
    : port_(port),
      buffers_(port, send_depth + receive_depth, received_bytes),
      completions_(port.make_completion_queue(send_depth + receive_depth)) {
  ibv_qp_init_attr wanted{};
  wanted.qp_type = IBV_QPT_UD;
  wanted.send_cq = wanted.recv_cq = completions();
  wanted.cap = {send_depth, receive_depth, 1, 1, 0};
  wanted.sq_sig_all = 1;
  pair_ = port.make_queue_pair(wanted);
  for (uint32_t i = 0; i < receive_depth; ++i) post_receive(send_depth + i);
  port.start_datagrams(*pair_);
}

void Datagrams::post_receive(uint64_t buffer) {
  ibv_sge sge = buffers_.sge(buffer);
  ibv_recv_wr request{buffer, nullptr, &sge, 1};
  ibv_recv_wr* refused = nullptr;
  port_.check(ibv_post_recv(pair_.get(), &request, &refused), "await a datagram");
}

bool Datagrams::send(const Route& route, uint32_t peer_qp, const Datagram& datagram) {
  if (posted_ - finished_ == send_depth) return false;
  const size_t buffer = posted_ % send_depth;
  std::memcpy(buffers_[buffer], &datagram, sizeof datagram);
  ibv_sge sge = buffers_.sge(buffer, sizeof datagram);
  ibv_send_wr request{};
  request.wr_id = buffer;
  request.sg_list = &sge;
  request.num_sge = 1;
  request.opcode = IBV_WR_SEND;
  request.wr.ud = {route.get(), peer_qp, Port::queue_key};
  ibv_send_wr* refused = nullptr;
  port_.check(ibv_post_send(pair_.get(), &request, &refused), "send a datagram");
  routes_[buffer] = route;
  ++posted_;
  return true;
}

std::optional<Datagram> Datagrams::receive() {
  for (ibv_wc done; ibv_poll_cq(completions(), 1, &done) > 0;) {
    if (done.status != IBV_WC_SUCCESS) {
      fail(GSHMEM_ERR_SYSTEM, port_.description(), ": cannot exchange datagrams: ",
           port_.is_active() ? ibv_wc_status_str(done.status) : "the port is down",
           "; check the link, or choose another with GSHMEM_VERBS_DEVICE");
    }
    if (done.wr_id < send_depth) {
      routes_[done.wr_id].reset();
      ++finished_;
      continue;
    }
    Datagram datagram;
    std::memcpy(&datagram, buffers_[done.wr_id] + sizeof(ibv_grh), sizeof datagram);
    post_receive(done.wr_id);
    if (done.byte_len == received_bytes) return datagram;
  }
  return std::nullopt;
}

}  // namespace gshmem::impl::verbs
