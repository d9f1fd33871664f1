// A wire between the PEs of one node, in their scratch memory. It lets a job that has no network
// ask a neighbour for what load and store do not reach.
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>

#include "transport/network/selection.hpp"

namespace gshmem::impl::net {
namespace {

// A bounded queue with many senders and one receiver. It is ready when it is zero.
struct Inbox {
  static constexpr uint64_t capacity = 32;

  struct alignas(64) Slot {
    std::atomic<uint64_t> state;  // twice the laps so far, plus 1 while it holds a message
    int32_t pe;
    uint32_t bytes;
    std::array<std::byte, size_t{8} << 10> message;
  };

  alignas(64) std::atomic<uint64_t> next_ticket;
  alignas(64) std::atomic<bool> is_armed;  // the next sender rings the receiver's doorbell
  std::array<Slot, capacity> slots;

  Slot& slot(uint64_t ticket) { return slots[ticket % capacity]; }
  static uint64_t free_for(uint64_t ticket) { return 2 * (ticket / capacity); }
};

class LocalWire final : public Wire {
 public:
  LocalWire(Scratch& scratch, int my_pe)
      : my_pe_(my_pe),
        block_(scratch, sizeof(Inbox)),
        doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!doorbell_) fail_errno("cannot make a doorbell");
  }

  void connect(const Region& scratch, NodeLink& link, Peers& world) {
    const std::vector<size_t> offsets = world.allgather(block_.offset());
    world.agree(attempt([&] { block_.reach(std::ranges::max(offsets)); }));
    world.agree(attempt([&] {
      link.share_descriptor(doorbell_.get(), [&](int pe, Descriptor doorbell) {
        ends_.resize(offsets.size());
        ends_[pe] = {reinterpret_cast<Inbox*>(scratch.peers[pe] + offsets[pe]),
                     std::move(doorbell)};
      });
    }));
  }

  void join(Bootstrap& /*bootstrap*/) override {}
  [[nodiscard]] std::string description() const override { return "shared memory"; }
  [[nodiscard]] size_t largest_message() const override { return sizeof(Inbox::Slot::message); }
  [[nodiscard]] bool drained() const override { return true; }

  bool send(int pe, std::span<const std::byte> message) override {
    Inbox& inbox = *ends_[pe].inbox;
    uint64_t ticket = inbox.next_ticket;
    do {
      if (inbox.slot(ticket).state < Inbox::free_for(ticket)) return false;
    } while (!inbox.next_ticket.compare_exchange_weak(ticket, ticket + 1));
    Inbox::Slot& slot = inbox.slot(ticket);
    slot.pe = my_pe_;
    slot.bytes = message.size();
    std::memcpy(slot.message.data(), message.data(), message.size());
    slot.state = Inbox::free_for(ticket) + 1;
    if (inbox.is_armed && inbox.is_armed.exchange(false)) {
      eventfd_write(ends_[pe].doorbell.get(), 1);
    }
    return true;
  }

  void poll(Listener& listener) override {
    for (const uint64_t end = next_ + Inbox::capacity; next_ != end; ++next_) {
      Inbox::Slot& slot = ends_[my_pe_].inbox->slot(next_);
      if (slot.state != Inbox::free_for(next_) + 1) return;
      listener.received(slot.pe, std::span(slot.message).first(slot.bytes));
      slot.state = Inbox::free_for(next_ + Inbox::capacity);
    }
  }

  int arm() override {
    eventfd_t rings = 0;
    eventfd_read(doorbell_.get(), &rings);
    ends_[my_pe_].inbox->is_armed = true;
    return doorbell_.get();
  }

 private:
  struct End {
    Inbox* inbox = nullptr;
    Descriptor doorbell;
  };

  int my_pe_;
  Scratch::Block block_;
  Descriptor doorbell_;
  std::vector<End> ends_;  // by PE
  uint64_t next_ = 0;      // the ticket of the next message to receive
};

}  // namespace

std::unique_ptr<Wire> open_local_wire(Scratch& scratch, const Regions& regions, NodeLink& link,
                                      Peers& world) {
  std::unique_ptr<LocalWire> wire;
  world.agree(attempt([&] { wire = std::make_unique<LocalWire>(scratch, world.my_pe()); }));
  wire->connect(regions[RegionId::scratch], link, world);
  return wire;
}

}  // namespace gshmem::impl::net
