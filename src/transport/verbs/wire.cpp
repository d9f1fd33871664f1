// The plugin verbs: messages and one-sided access over one reliable connection to each peer.
#include <cstring>
#include <ctime>

#include "support/plugin_entry.hpp"
#include "transport/verbs/endpoint.hpp"

namespace gshmem::impl::verbs {
namespace {

using namespace std::chrono_literals;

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
      : setup_(setup), own_(std::in_place, setup, find_port(setup)) {}

  void join(Bootstrap& bootstrap) override {
    Directory directory = join_reachable(bootstrap, setup_, own_);
    // A request to connect needs the peer's progress thread, not just its NIC.
    connections_.emplace(
        port(), own_->datagrams, std::move(directory), setup_.rank,
        [this] { return own_->make_queue_pair(); }, 2 * setup_.settings.verbs_timeout);
  }

  [[nodiscard]] std::string pci() const override { return port().candidate().pci; }
  [[nodiscard]] std::string description() const override { return port().description(); }
  [[nodiscard]] size_t largest_message() const override { return Endpoint::message_bytes; }
  Rdma* rdma() override { return this; }
  std::shared_ptr<DirectNic> direct_nic() override {
    return setup_.settings.network == "gda" ? open_mlx5(own_->port, connections_->directory())
                                            : nullptr;
  }
  int arm() override {
    return port().arm({own_->completions.get(), own_->datagrams.completions()});
  }

  bool send(int pe, std::span<const std::byte> message) override {
    const bool fits_inline = message.size() <= inline_bytes();
    return start(pe, !fits_inline, [&](Connection& connection) {
      ibv_send_wr request{};
      request.opcode = IBV_WR_SEND_WITH_IMM;
      request.imm_data = htobe32(setup_.rank);
      request.send_flags = fits_inline ? IBV_SEND_INLINE : 0;
      const SendCredits::Entry entry =
          own_->credits.add(connection.queue, {.buffer = !fits_inline});
      ibv_sge sge{reinterpret_cast<uintptr_t>(message.data()),
                  static_cast<uint32_t>(message.size()), 0};
      if (!fits_inline) {
        std::memcpy(own_->outbox[entry.buffer], message.data(), message.size());
        sge = own_->outbox.sge(entry.buffer, message.size());
      }
      post(connection, entry, request, sge);
    });
  }

  void poll(Listener& listener) override {
    std::array<ibv_wc, 16> batch;
    const int count = ibv_poll_cq(own_->completions.get(), batch.size(), batch.data());
    if (count < 0) port().refuse(EIO, "poll its completion queue");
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
      while (const auto event = port().next_event()) on_event(*event);
    }
    for (const auto& [connection, reason] : connections_->take_losses()) {
      own_->credits.abandon(connection->queue);
      listener.lost(connection->pe, reason);
    }
  }

  [[nodiscard]] bool drained() const override {
    return own_->credits.empty() ||
           std::ranges::all_of(connections_->all(), [](const Connection& one) {
             return one.queue.requests == 0 || one.disconnected || one.lost;
           });
  }

 private:
  [[nodiscard]] Port& port() const { return *own_->port; }
  [[nodiscard]] uint32_t inline_bytes() const { return own_->qp_attributes.cap.max_inline_data; }

  std::unique_ptr<Registration> register_memory(const MemoryToRegister& memory) override {
    return MemoryRegion::open(port(), memory);
  }

  [[nodiscard]] bool orders_writes() const override { return true; }
  [[nodiscard]] bool acknowledges_writes() const override { return true; }
  [[nodiscard]] bool writes_words_whole() const override { return true; }
  [[nodiscard]] size_t largest_transfer() const override {
    return connections_->directory().largest_transfer;
  }
  [[nodiscard]] bool has_atomics() const override { return connections_->directory().has_atomics; }

  bool write(int pe, RemoteMemory dest, LocalMemory source, size_t bytes, Ticket ticket) override {
    return start(pe, false, [&](Connection& connection) {
      ibv_send_wr request = transfer(IBV_WR_RDMA_WRITE, dest);
      if (bytes <= inline_bytes() && !region_of(source).on_gpu())
        request.send_flags = IBV_SEND_INLINE;
      post(connection, own_->credits.add(connection.queue, {ticket}), request,
           sge_of(source, bytes));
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
      post(connection, own_->credits.add(connection.queue, {ticket}), request, dest);
    });
  }

  // Runs `operation` if there is a connection with room for it.
  template <class Operation>
  bool start(int pe, bool with_buffer, Operation operation) {
    Connection* connection = connections_->reach(pe);
    if (connection == nullptr) return false;
    if (connection->lost) return true;
    if (!own_->credits.has_room(connection->queue, with_buffer)) return false;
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
        if (!own_->credits.has_room(connection->queue, false)) return false;
        post(*connection, own_->credits.add(connection->queue, {.signal = true}),
             transfer(IBV_WR_RDMA_WRITE, {}), {});
      }
      connection->may_have_tail = false;
      return true;
    });
  }

  void on_sent(const ibv_wc& done, Listener& listener) {
    Connection& connection = *connections_->find(pe_of(done.wr_id));
    if (connection.lost) return;
    if (done.status != IBV_WC_SUCCESS)
      return connections_->lose(connection, explain(done.status, done.vendor_err));
    const auto ticket =
        own_->credits.retire(connection.queue, static_cast<SendCredits::Index>(done.wr_id));
    if (ticket) listener.completed(*ticket);
  }

  void on_received(const ibv_wc& done, Listener& listener) {
    if (done.status != IBV_WC_SUCCESS) {
      if (Connection* connection = connections_->with_queue_pair(done.qp_num)) {
        connections_->lose(*connection, explain(done.status, done.vendor_err));
      }
    } else if (Connection* connection = connections_->find(be32toh(done.imm_data))) {
      connection->stage = Stage::ready;  // the last handshake may be late or lost
      listener.received(connection->pe, own_->inbox.message(done));
    }
    own_->inbox.reuse(done);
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
      case IBV_EVENT_DEVICE_FATAL: fail(GSHMEM_ERR_SYSTEM, port().name(), " has failed: ", text);
      default: break;
    }
  }

  WireSetup setup_;
  std::optional<Endpoint> own_;
  std::optional<Connections> connections_;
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
