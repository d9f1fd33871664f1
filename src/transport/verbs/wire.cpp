// The plugin verbs: messages and one-sided access over one reliable connection to each peer.
#include <cstring>
#include <ctime>

#include "support/plugin_entry.hpp"
#include "transport/verbs/connections.hpp"

namespace gshmem::impl::verbs {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t message_bytes = 8192;
constexpr uint32_t most_inline_bytes = 256;

// Queue sizes, capped by the device's limits.
struct Sizes {
  explicit Sizes(const ibv_device_attr& device)
      : receives(std::min({256, device.max_srq_wr, device.max_cqe / 2})),
        sends{static_cast<SendCredits::Index>(std::min(64, device.max_qp_wr)),
              static_cast<SendCredits::Index>(std::min(1024, device.max_cqe / 4)), 128} {}

  // A failed connection's credits are reused while its requests are still being flushed.
  [[nodiscard]] int completions() const { return receives + 2 * sends.requests; }

  int receives;
  SendCredits::Limits sends;
};

// A completion that reports an error has no opcode, so a request's id tells its kind: a receive has
// its buffer, and a send has its entry in the send credits with the PE plus 1 above it.
uint64_t send_id(int pe, SendCredits::Index entry) { return (pe + uint64_t{1}) << 32 | entry; }
bool is_send(uint64_t id) { return id >> 32 != 0; }
size_t pe_of(uint64_t id) { return (id >> 32) - 1; }

// Ticks every few milliseconds, and is cheap enough for each poll.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

const MemoryRegion& region_of(LocalMemory memory) {
  return *static_cast<const MemoryRegion*>(memory.registration);
}

ibv_sge sge_of(LocalMemory memory, size_t bytes) {
  return {reinterpret_cast<uintptr_t>(memory.address), static_cast<uint32_t>(bytes),
          region_of(memory).local_key()};
}

ibv_send_wr transfer(ibv_wr_opcode opcode, RemoteMemory remote) {
  ibv_send_wr request{};
  request.opcode = opcode;
  request.wr.rdma = {remote.address, static_cast<uint32_t>(remote.key)};
  return request;
}

class VerbsWire final : public Wire, Rdma {
 public:
  explicit VerbsWire(const WireSetup& setup)
      : my_pe_(setup.rank),
        // A request to connect needs the peer's progress thread, not just its NIC.
        connect_timeout_(2 * setup.settings.verbs_timeout),
        is_gda_(setup.settings.network == "gda"),
        shared_port_(std::make_shared<Port>(setup)),
        port_(*shared_port_),
        sizes_(port_.limits()),
        credits_(sizes_.sends),
        inbox_(port_, sizes_.receives, message_bytes),
        outbox_(port_, sizes_.sends.buffers, message_bytes),
        completions_(port_.make_completion_queue(sizes_.completions())),
        datagrams_(port_) {
    ibv_srq_init_attr shared{nullptr, {static_cast<uint32_t>(sizes_.receives), 1, 0}};
    receives_ = port_.own(ibv_create_srq(port_.domain(), &shared), "make a shared receive queue");
    for (int buffer = 0; buffer < sizes_.receives; ++buffer) post_receive(buffer);

    qp_attributes_.qp_type = IBV_QPT_RC;
    qp_attributes_.send_cq = qp_attributes_.recv_cq = completions_.get();
    qp_attributes_.srq = receives_.get();
    qp_attributes_.cap = {sizes_.sends.depth, 0, 1, 0, most_inline_bytes};
    qp_attributes_.cap.max_inline_data = port_.inline_limit(qp_attributes_);
  }

  void join(Bootstrap& bootstrap) override {
    connections_.emplace(port_, datagrams_, make_directory(bootstrap, port_, datagrams_), my_pe_,
                         qp_attributes_, connect_timeout_);
  }

  [[nodiscard]] std::string pci() const override { return port_.candidate().pci; }
  [[nodiscard]] std::string description() const override { return port_.description(); }
  [[nodiscard]] size_t largest_message() const override { return message_bytes; }
  Rdma* rdma() override { return this; }
  std::shared_ptr<DirectNic> direct_nic() override {
    return is_gda_ ? open_mlx5(shared_port_, connections_->directory()) : nullptr;
  }
  int arm() override { return port_.arm({completions_.get(), datagrams_.completions()}); }

  bool send(int pe, std::span<const std::byte> message) override {
    const bool fits_inline = message.size() <= qp_attributes_.cap.max_inline_data;
    return start(pe, !fits_inline, [&](Connection& connection) {
      ibv_send_wr request{};
      request.opcode = IBV_WR_SEND_WITH_IMM;
      request.imm_data = htobe32(my_pe_);
      request.send_flags = fits_inline ? IBV_SEND_INLINE : 0;
      const SendCredits::Entry entry = credits_.add(connection.queue, {.buffer = !fits_inline});
      ibv_sge sge{reinterpret_cast<uintptr_t>(message.data()),
                  static_cast<uint32_t>(message.size()), 0};
      if (!fits_inline) {
        std::memcpy(outbox_[entry.buffer], message.data(), message.size());
        sge = outbox_.sge(entry.buffer, message.size());
      }
      post(connection, entry, request, sge);
    });
  }

  void poll(Listener& listener) override {
    for (const Ticket ticket : copied_) listener.completed(ticket);
    copied_.clear();

    std::array<ibv_wc, 16> batch;
    const int count = ibv_poll_cq(completions_.get(), batch.size(), batch.data());
    if (count < 0) port_.refuse(EIO, "poll its completion queue");
    for (const ibv_wc& done : std::span(batch.data(), count)) {
      is_send(done.wr_id) ? on_sent(done, listener) : on_received(done, listener);
    }

    // Under traffic, housekeeping runs only once for each tick of the clock.
    const auto now = coarse_time();
    const bool ticked = std::exchange(last_tick_, now) != now;
    if (count == 0 || ticked) connections_->advance();
    if (ticked) retire_tails();
    if (now >= next_event_check_) {
      next_event_check_ = now + 100ms;
      while (const auto event = port_.next_event()) on_event(*event);
    }
    for (const auto& [connection, reason] : connections_->take_losses()) {
      credits_.abandon(connection->queue);
      listener.lost(connection->pe, reason);
    }
  }

  [[nodiscard]] bool drained() const override {
    return credits_.empty() || std::ranges::all_of(connections_->all(), [](const Connection& one) {
             return one.queue.requests == 0 || one.disconnected || one.lost;
           });
  }

 private:
  std::unique_ptr<Registration> register_memory(const MemoryToRegister& memory) override {
    return MemoryRegion::open(port_, memory);
  }

  [[nodiscard]] bool orders_writes() const override { return true; }
  [[nodiscard]] size_t largest_transfer() const override {
    return connections_->directory().largest_transfer;
  }
  [[nodiscard]] bool has_atomics() const override { return connections_->directory().has_atomics; }

  bool write(int pe, RemoteMemory dest, LocalMemory source, size_t bytes, Ticket ticket) override {
    return start(pe, false, [&](Connection& connection) {
      ibv_send_wr request = transfer(IBV_WR_RDMA_WRITE, dest);
      SendCredits::Claim claim{ticket};
      // The processor copies inline data, so the source is free at once.
      if (bytes <= qp_attributes_.cap.max_inline_data && !region_of(source).on_gpu()) {
        request.send_flags = IBV_SEND_INLINE;
        copied_.push_back(ticket);
        claim = {};
      }
      post(connection, credits_.add(connection.queue, claim), request, sge_of(source, bytes));
    });
  }

  bool read(int pe, LocalMemory dest, RemoteMemory source, size_t bytes, Ticket ticket) override {
    return fetch(pe, transfer(IBV_WR_RDMA_READ, source), sge_of(dest, bytes), ticket);
  }

  bool fetch_add(int pe, RemoteMemory word, uint64_t operand, LocalMemory old,
                 Ticket ticket) override {
    return fetch(pe, atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, word, operand, 0),
                 sge_of(old, sizeof operand), ticket);
  }

  bool compare_swap(int pe, RemoteMemory word, uint64_t expected, uint64_t desired, LocalMemory old,
                    Ticket ticket) override {
    return fetch(pe, atomic(IBV_WR_ATOMIC_CMP_AND_SWP, word, expected, desired),
                 sge_of(old, sizeof desired), ticket);
  }

  static ibv_send_wr atomic(ibv_wr_opcode opcode, RemoteMemory word, uint64_t first,
                            uint64_t second) {
    // Soft-RoCE would never complete it.
    if (word.address % sizeof first != 0) {
      fail(GSHMEM_ERR_ARGUMENT, "a NIC's atomic operation needs a word that is aligned to 8 bytes");
    }
    ibv_send_wr request{};
    request.opcode = opcode;
    request.wr.atomic = {word.address, first, second, static_cast<uint32_t>(word.key)};
    return request;
  }

  bool fetch(int pe, const ibv_send_wr& request, ibv_sge dest, Ticket ticket) {
    return start(pe, false, [&](Connection& connection) {
      post(connection, credits_.add(connection.queue, {ticket}), request, dest);
    });
  }

  // Runs `operation` if there is a connection with room for it.
  template <class Operation>
  bool start(int pe, bool with_buffer, Operation operation) {
    Connection* connection = connections_->reach(pe);
    if (connection == nullptr) return false;
    if (connection->lost) return true;
    if (!credits_.has_room(connection->queue, with_buffer)) return false;
    operation(*connection);
    return true;
  }

  void post(Connection& connection, const SendCredits::Entry& entry, ibv_send_wr request,
            ibv_sge sge) {
    request.wr_id = send_id(connection.pe, entry.index);
    request.sg_list = &sge;
    request.num_sge = sge.length > 0 ? 1 : 0;  // to some devices, a length of 0 means 2 GiB
    if (entry.signalled) {
      request.send_flags |= IBV_SEND_SIGNALED;
    } else if (!std::exchange(connection.may_have_tail, true)) {
      tails_.push_back(&connection);
    }
    ibv_send_wr* refused = nullptr;
    if (const int error = ibv_post_send(connection.pair.get(), &request, &refused)) {
      connections_->lose(connection, concat("is cut off, since the device refuses a request: ",
                                            std::generic_category().message(error)));
    }
  }

  // Follows each run of unsignalled requests with an empty write, to learn that they have arrived.
  void retire_tails() {
    std::erase_if(tails_, [&](Connection* connection) {
      if (connection->queue.unsignalled > 0 && !connection->lost && !connection->disconnected) {
        if (!credits_.has_room(connection->queue, false)) return false;
        post(*connection, credits_.add(connection->queue, {.signal = true}),
             transfer(IBV_WR_RDMA_WRITE, {}), {});
      }
      connection->may_have_tail = false;
      return true;
    });
  }

  void post_receive(uint64_t buffer) {
    ibv_sge sge = inbox_.sge(buffer);
    ibv_recv_wr request{buffer, nullptr, &sge, 1};
    ibv_recv_wr* refused = nullptr;
    port_.check(ibv_post_srq_recv(receives_.get(), &request, &refused), "await a message");
  }

  void on_sent(const ibv_wc& done, Listener& listener) {
    Connection& connection = *connections_->find(pe_of(done.wr_id));
    if (connection.lost) return;
    if (done.status != IBV_WC_SUCCESS)
      return connections_->lose(connection, explain(done.status, done.vendor_err));
    const auto ticket =
        credits_.retire(connection.queue, static_cast<SendCredits::Index>(done.wr_id));
    if (ticket) listener.completed(*ticket);
  }

  void on_received(const ibv_wc& done, Listener& listener) {
    if (done.status != IBV_WC_SUCCESS) {
      if (Connection* connection = connections_->with_queue_pair(done.qp_num)) {
        connections_->lose(*connection, explain(done.status, done.vendor_err));
      }
    } else if (Connection* connection = connections_->find(be32toh(done.imm_data))) {
      connection->stage = Stage::ready;  // the last handshake may be late or lost
      listener.received(connection->pe, {inbox_[done.wr_id], done.byte_len});
    }
    post_receive(done.wr_id);
  }

  // A port that goes down may come back before the retries run out, so that is not fatal.
  void on_event(const ibv_async_event& event) {
    const char* text = ibv_event_type_str(event.event_type);
    switch (event.event_type) {
      case IBV_EVENT_QP_FATAL:
      case IBV_EVENT_QP_REQ_ERR:
      case IBV_EVENT_QP_ACCESS_ERR:
        if (Connection* connection = connections_->with_queue_pair(event.element.qp->qp_num)) {
          return connections_->lose(*connection, concat("is cut off by a fault here: ", text));
        }
        [[fallthrough]];
      case IBV_EVENT_CQ_ERR:
      case IBV_EVENT_SRQ_ERR:
      case IBV_EVENT_DEVICE_FATAL: fail(GSHMEM_ERR_SYSTEM, port_.name(), " has failed: ", text);
      default: break;
    }
  }

  int my_pe_;
  std::chrono::milliseconds connect_timeout_;
  bool is_gda_;
  std::shared_ptr<Port> shared_port_;  // the queues of kernels may outlive a wire that has failed
  Port& port_;
  Sizes sizes_;
  SendCredits credits_;
  Buffers inbox_;
  Buffers outbox_;
  Owned<ibv_cq> completions_;
  Owned<ibv_srq> receives_;
  Datagrams datagrams_;
  ibv_qp_init_attr qp_attributes_{};
  std::optional<Connections> connections_;
  std::vector<Ticket> copied_;
  std::vector<Connection*> tails_;
  std::chrono::nanoseconds last_tick_{0};
  std::chrono::nanoseconds next_event_check_{0};
};

class VerbsPlugin final : public WirePlugin {
 public:
  std::unique_ptr<Wire> open(const WireSetup& setup) override {
    return std::make_unique<VerbsWire>(setup);
  }
};

}  // namespace
}  // namespace gshmem::impl::verbs

GSHMEM_PLUGIN(gshmem::impl::WirePlugin, gshmem::impl::verbs::VerbsPlugin)
