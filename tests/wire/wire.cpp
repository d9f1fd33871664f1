// The network "testwire". It delays, reorders and refuses all that wire.hpp allows, reads a source
// as late as it may, and checks every key and bound. From the environment:
//
//   GSHMEM_TEST_WIRE  two-sided (the default), one-sided, or host-rdma, which registers no GPU
//                     memory and lets anything overtake a write
//   TEST_SEED         replaces the fixed seed
//
// Its one-sided accesses run in the target's polls. Like a NIC's, its atomics are not atomic with
// the processor's.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "support/plugin_entry.hpp"
#include "wire/links.hpp"
#include "wire/words.hpp"

namespace gshmem::test {
namespace {

using impl::LocalMemory;
using impl::RemoteMemory;
using impl::Ticket;
using Bytes = Links::Bytes;

std::string_view variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

void require(bool rule_holds, const char* rule) {
  if (!rule_holds) impl::fail(GSHMEM_ERR_SYSTEM, "the engine broke a rule of wires: ", rule);
}

// Keys are never used again, so a stale one is always caught.
class Registered final : public impl::Registration {
 public:
  // Registrations come and go beside the wire's other calls.
  struct Table : std::map<uint64_t, const Registered*> {
    std::mutex mutex;
  };

  Registered(Table& table, uint64_t key, const impl::MemoryToRegister& memory)
      : table_(table),
        start_{reinterpret_cast<uintptr_t>(memory.address), key},
        bytes_(memory.bytes) {
    const std::scoped_lock lock(table.mutex);
    table[key] = this;
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() override {
    const std::scoped_lock lock(table_.mutex);
    table_.erase(start_.key);
  }

  [[nodiscard]] RemoteMemory remote() const override { return start_; }
  [[nodiscard]] bool covers(uint64_t address, size_t bytes) const {
    return address - start_.address <= bytes_ && bytes <= bytes_ - (address - start_.address);
  }

 private:
  Table& table_;
  RemoteMemory start_;
  size_t bytes_;
};

class TestWire final : public impl::Wire, private impl::Payloads, private impl::Rdma {
 public:
  explicit TestWire(const impl::WireSetup& setup)
      : mode_(variable("GSHMEM_TEST_WIRE", "two-sided")),
        random_(std::strtoul(variable("TEST_SEED", "1").begin(), nullptr, 0) * 1000 + setup.rank),
        links_(setup.rank) {
    if (mode_ == "two-sided" || mode_ == "one-sided" || mode_ == "host-rdma") return;
    impl::fail(GSHMEM_ERR_UNSUPPORTED, "the test wire has no mode ", mode_);
  }

  void join(impl::Bootstrap& bootstrap) override { links_.join(bootstrap); }
  [[nodiscard]] std::string description() const override { return mode_; }
  [[nodiscard]] size_t largest_message() const override { return is_two_sided() ? 16384 : 4096; }
  Payloads* payloads() override { return is_two_sided() ? this : nullptr; }
  Rdma* rdma() override { return is_two_sided() ? nullptr : this; }
  int arm() override { return is_two_sided() ? -1 : links_.descriptor(); }
  [[nodiscard]] bool drained() const override { return held_.empty() && links_.drained(); }

  bool send(int pe, Bytes message) override {
    require(message.size() >= 8 && message.size() <= largest_message(), "the size of a message");
    std::vector copy(message.begin(), message.end());
    const auto find = [&](const uint64_t& word) {
      return static_cast<char*>(memmem(copy.data(), copy.size(), &word, sizeof word));
    };
    if (find(cuts_the_link) != nullptr) links_.cut(pe);
    if (find(silences_the_link) != nullptr && silent_.insert(pe).second) {
      links_.send(pe, {Frame::silence});
    }
    if (char* word = find(bends_its_put)) word[-3] = 1;  // in the record's offset
    return start({pe, {Frame::message}, nullptr, message.size(), std::move(copy)});
  }

  void poll(impl::Listener& listener) override {
    polling_ = true;
    release_due();
    links_.poll([&](int pe, const Frame& frame, Bytes data) { take(listener, pe, frame, data); },
                [&](int pe, const char* reason) { listener.lost(pe, reason); });
    for (auto& [from, lane] : lanes_) match(from.first, lane);
    std::erase_if(done_, [&](Ticket ticket) {
      if (one_in(3)) return false;
      listener.completed(ticket);
      return true;
    });
    polling_ = false;
  }

 private:
  struct Held {
    int pe;
    Frame frame;
    const void* source = nullptr;
    size_t bytes = 0;
    std::vector<std::byte> copy{};
    unsigned polls_left = 0;
  };
  struct Receive {
    void* dest;
    size_t bytes;
    Ticket ticket;
  };
  struct Inbound {
    std::deque<Receive> receives;
    std::deque<std::pair<Ticket, std::vector<std::byte>>> payloads;
  };

  [[nodiscard]] bool is_two_sided() const { return mode_ == "two-sided"; }
  bool one_in(unsigned chances) { return random_() % chances == 0; }

  bool start(Held held, void* answer_place = nullptr) {
    require(!polling_, "a listener called the wire");
    if (one_in(16)) return false;
    if (answer_place != nullptr) answer_places_[held.frame.ticket] = answer_place;
    held.polls_left = one_in(4) ? random_() % (one_in(16) ? 32 : 4) : 0;
    held_.push_back(std::move(held));
    if (held_.size() == 1 && held_.back().polls_left == 0) release_due();
    return true;
  }

  void release_due() {
    // By peer, the kinds of frame that stay behind. A payload counts by its lane.
    std::map<int, uint32_t> staying;
    held_.remove_if([&](Held& held) {
      const Frame::Kind kind = held.frame.kind;
      const uint32_t own = kind == Frame::payload ? 1U << (16 + held.frame.lane) : 1U << kind;
      const bool keeps_order = kind == Frame::payload || kind == Frame::message;
      const bool follows_writes = orders_writes() && kind != Frame::write && kind != Frame::payload;
      const uint32_t barring = (keeps_order ? own : 0) | (follows_writes ? 1U << Frame::write : 0);
      if (held.polls_left != 0) --held.polls_left;
      if (held.polls_left != 0 || (staying[held.pe] & barring) != 0) {
        staying[held.pe] |= own;
        return false;
      }
      if (silent_.contains(held.pe)) return true;
      links_.send(held.pe, held.frame, kind == Frame::message ? held.copy.data() : held.source,
                  held.bytes);
      if (kind == Frame::write && orders_writes()) done_.push_back(held.frame.ticket);
      return true;
    });
  }

  void take(impl::Listener& listener, int pe, const Frame& frame, Bytes data) {
    switch (frame.kind) {
      case Frame::message: return listener.received(pe, data);
      case Frame::payload:
        lanes_[{pe, frame.lane}].payloads.emplace_back(frame.ticket,
                                                       std::vector(data.begin(), data.end()));
        return;
      case Frame::answer:
        if (auto place = answer_places_.extract(frame.ticket)) {
          std::memcpy(place.mapped(), data.data(), data.size());
        }
        return done_.push_back(frame.ticket);
      case Frame::refusal: return listener.lost(pe, "it refused an access: a bad key or bound");
      case Frame::silence: silent_.insert(pe); return;
      default: return access(pe, frame, data);
    }
  }

  void access(int pe, const Frame& frame, Bytes data) {
    const bool is_atomic = frame.kind == Frame::fetch_add || frame.kind == Frame::compare_swap;
    const size_t bytes = is_atomic ? 8 : frame.kind == Frame::read ? frame.operand : data.size();
    const std::scoped_lock lock(registered_.mutex);
    const auto found = registered_.find(frame.remote.key);
    if (found == registered_.end() || !found->second->covers(frame.remote.address, bytes) ||
        (is_atomic && frame.remote.address % 8 != 0)) {
      return links_.send(pe, {Frame::refusal});
    }
    auto* memory = reinterpret_cast<uint64_t*>(frame.remote.address);
    const Frame answer{.kind = Frame::answer, .ticket = frame.ticket};
    if (frame.kind == Frame::write) {
      std::memcpy(memory, data.data(), bytes);
      return orders_writes() ? void() : links_.send(pe, answer);
    }
    if (!is_atomic && (bytes != 8 || frame.remote.address % 8 != 0)) {
      return links_.send(pe, answer, memory, bytes);
    }
    const uint64_t old = __atomic_load_n(memory, __ATOMIC_ACQUIRE);
    const uint64_t next = frame.kind == Frame::fetch_add       ? old + frame.operand
                          : is_atomic && old == frame.expected ? frame.operand
                                                               : old;
    if (next != old) __atomic_store_n(memory, next, __ATOMIC_RELEASE);
    links_.send(pe, answer, &old, sizeof old);
  }

  void match(int pe, Inbound& lane) {
    for (; !lane.receives.empty() && !lane.payloads.empty() && !one_in(3);
         lane.receives.pop_front(), lane.payloads.pop_front()) {
      const Receive& wanted = lane.receives.front();
      const auto& [ticket, data] = lane.payloads.front();
      require(wanted.bytes == data.size(), "a payload has the size of its receive");
      std::memcpy(wanted.dest, data.data(), data.size());
      done_.push_back(wanted.ticket);
      links_.send(pe, {.kind = Frame::answer, .ticket = ticket});
    }
  }

  bool send(int pe, Lane lane, const void* source, size_t bytes, Ticket ticket) override {
    return start({pe, {Frame::payload, static_cast<uint32_t>(lane), ticket}, source, bytes});
  }

  bool receive(int pe, Lane lane, void* dest, size_t bytes, Ticket ticket) override {
    require(!polling_, "a listener called the wire");
    if (one_in(16)) return false;
    lanes_[{pe, static_cast<uint32_t>(lane)}].receives.push_back({dest, bytes, ticket});
    return true;
  }

  std::unique_ptr<impl::Registration> register_memory(
      const impl::MemoryToRegister& memory) override {
    if (memory.on_gpu && mode_ == "host-rdma") return nullptr;
    if (memory.bytes == slow_to_register) std::this_thread::sleep_for(std::chrono::seconds(3));
    return std::make_unique<Registered>(registered_, ++last_key_, memory);
  }

  [[nodiscard]] bool orders_writes() const override { return mode_ != "host-rdma"; }
  [[nodiscard]] size_t largest_transfer() const override { return size_t{1} << 20; }
  [[nodiscard]] bool has_atomics() const override { return true; }

  void* checked(LocalMemory local, size_t bytes) {
    const std::scoped_lock lock(registered_.mutex);
    require(bytes <= largest_transfer(), "the size of a transfer");
    require(std::ranges::any_of(registered_,
                                [&](const auto& each) {
                                  return each.second == local.registration &&
                                         each.second->covers(
                                             reinterpret_cast<uintptr_t>(local.address), bytes);
                                }),
            "local memory lies in a live registration");
    return local.address;
  }

  bool write(int pe, RemoteMemory dest, LocalMemory source, size_t bytes, Ticket ticket) override {
    return start({pe, {Frame::write, 0, ticket, dest}, checked(source, bytes), bytes});
  }
  bool read(int pe, LocalMemory dest, RemoteMemory source, size_t bytes, Ticket ticket) override {
    return start({pe, {Frame::read, 0, ticket, source, bytes}}, checked(dest, bytes));
  }
  bool fetch_add(int pe, RemoteMemory word, uint64_t operand, LocalMemory old,
                 Ticket ticket) override {
    return start({pe, {Frame::fetch_add, 0, ticket, word, operand}}, checked(old, 8));
  }
  bool compare_swap(int pe, RemoteMemory word, uint64_t expected, uint64_t desired, LocalMemory old,
                    Ticket ticket) override {
    return start({pe, {Frame::compare_swap, 0, ticket, word, desired, expected}}, checked(old, 8));
  }

  std::string mode_;
  std::minstd_rand random_;
  Links links_;
  bool polling_ = false;
  std::list<Held> held_;
  std::list<Ticket> done_;
  std::set<int> silent_;
  std::map<std::pair<int, uint32_t>, Inbound> lanes_;
  std::map<Ticket, void*> answer_places_;
  Registered::Table registered_;
  std::atomic<uint64_t> last_key_ = 0;
};

class Plugin final : public impl::WirePlugin {
 public:
  std::unique_ptr<impl::Wire> open(const impl::WireSetup& setup) override {
    return std::make_unique<TestWire>(setup);
  }
};

}  // namespace
}  // namespace gshmem::test

GSHMEM_PLUGIN(gshmem::impl::WirePlugin, gshmem::test::Plugin)
