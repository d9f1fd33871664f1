// The network's records, as requests and as replies, from a wire that delivers the input.
#include "transport/network/network.hpp"

#include "fuzz.hpp"

namespace gshmem::impl::net {
namespace {

using fuzz::Input;

constexpr size_t message_bytes = 4096;

// Mostly small, since few others get past the first check.
template <class Number>
Number number(Input& input) {
  if (input.ConsumeIntegral<uint8_t>() > 240) return input.ConsumeIntegral<Number>();
  return static_cast<Number>(input.ConsumeIntegral<int8_t>() * input.PickValueInArray({1, 8, 64}));
}

std::vector<std::byte> draw_message(Input& input) {
  std::vector<std::byte> message;
  const auto append = [&](const auto& part) {
    message.resize(message.size() + sizeof part);
    write_part(&message[message.size() - sizeof part], part);
  };
  do {
    const size_t start = message.size();
    const Record record{static_cast<Kind>(input.ConsumeIntegralInRange(0, 8)),
                        input.ConsumeIntegralInRange<uint8_t>(0, 16 * op_table.size() - 1),
                        RegionId{number<uint16_t>(input)}, number<uint32_t>(input),
                        number<uint64_t>(input)};
    append(record);
    if (record.has(Record::strided)) {
      append(Stride{number<uint64_t>(input), number<int64_t>(input)});
    }
    if (row_of(record.op()).has_update) {
      append(Operands{number<uint64_t>(input), number<uint64_t>(input),
                      input.ConsumeIntegralInRange<uint16_t>(0, 8), number<uint16_t>(input),
                      input.ConsumeIntegralInRange<uint16_t>(0, 4), input.ConsumeBool()});
    }
    for (size_t at = 0; row_of(record.op()).is_indexed && at < std::min(record.bytes, 512U);
         at += 8) {
      append(number<uint64_t>(input));
    }
    message.resize(std::min(start + length_of(record), message_bytes), std::byte{'x'});
  } while (message.size() < message_bytes && input.ConsumeBool());
  if (input.ConsumeIntegral<uint8_t>() > 240) {
    message.resize(input.ConsumeIntegralInRange<size_t>(8, message.size()));
  }
  return {message.begin(), message.end()};  // with no spare bytes that would hide an overrun
}

class FuzzedWire final : public Wire, private Payloads {
 public:
  explicit FuzzedWire(Input& input) : input_(input), has_payloads_(input.ConsumeBool()) {}

  void join(Bootstrap& /*bootstrap*/) override {}
  [[nodiscard]] std::string description() const override { return "fuzzed"; }
  [[nodiscard]] size_t largest_message() const override { return message_bytes; }
  [[nodiscard]] bool drained() const override { return true; }
  Payloads* payloads() override { return has_payloads_ ? this : nullptr; }

  bool send(int /*pe*/, std::span<const std::byte> message) override {
    fuzz::require(message.size() <= message_bytes, "a message fits the wire");
    while (!message.empty()) {
      fuzz::require(
          fuzz::accepts([&] { message = message.subspan(length_of(first_record(message))); }),
          "the engine sends whole records");
    }
    return true;
  }

  void poll(Listener& listener) override {
    if (input_.remaining_bytes() == 0) return;
    if (input_.ConsumeBool()) {
      for (const Ticket ticket : std::exchange(tickets_, {})) listener.completed(ticket);
    }
    listener.received(input_.ConsumeIntegralInRange(0, 2), draw_message(input_));
  }

 private:
  // These two touch the bytes, so that the sanitizer sees whether they exist.
  bool send(int /*pe*/, Lane /*lane*/, const void* source, size_t bytes, Ticket ticket) override {
    payload_.assign(static_cast<const char*>(source), bytes);
    tickets_.push_back(ticket);
    return true;
  }
  bool receive(int /*pe*/, Lane /*lane*/, void* dest, size_t bytes, Ticket ticket) override {
    std::memset(dest, 'x', bytes);
    tickets_.push_back(ticket);
    return true;
  }

  Input& input_;
  bool has_payloads_;

  std::vector<Ticket> tickets_;
  std::string payload_;
};

void open(Region& region, char* start, size_t bytes) {
  region.open({start, nullptr, nullptr}, 0, bytes);
  region.extent = bytes;
}

void serve(Input& input) {
  std::vector<char> heap(6000);
  std::vector<char> scratch(64);
  std::vector<char> own(101);
  Regions regions;
  open(regions[RegionId::host], heap.data(), heap.size());
  open(regions[RegionId::scratch], scratch.data(), scratch.size());
  Region window;
  window.id = RegionId::first_window;
  window.sizes = {own.size() - 1, 1000, 0};
  open(window, own.data() + 1, own.size() - 1);
  regions.add_window(window);

  // What this PE fetches, so that some replies are expected.
  std::vector<char> plain(24);
  std::vector<char> strided(20);
  uint32_t old = 0;

  const Settings settings;
  const std::vector<PeIdentity> pes(3);
  PeStatus status{};
  const HostWatchdog watchdog(settings, pes, 0, {{0, &status}});
  Progress progress(watchdog, false);
  Monitor monitor(watchdog.failure());
  const JobInfo job{settings, Log(LogLevel::off), progress, monitor, pes, 0, 0, "none"};
  Network network({std::make_unique<FuzzedWire>(input), "fuzzed"}, job, regions);
  const Target there{{&regions[RegionId::host], 0}, 1};
  constexpr Completion later = Completion::by_quiet;
  network.run(Op::transfer(OpKind::get, there, plain.data(), {plain.size()}, later));
  network.run(Op::transfer(OpKind::get, there, strided.data(), {4, 3, 8, 4}, later));
  network.run(Op::atomic(there, {.op = Atomic::fetch, .bytes = sizeof old}, &old, later));
  while (input.remaining_bytes() != 0 && !watchdog.failure().is_raised()) network.poll();
}

}  // namespace
}  // namespace gshmem::impl::net

void gshmem::impl::fuzz::run(Input& input) { net::serve(input); }
