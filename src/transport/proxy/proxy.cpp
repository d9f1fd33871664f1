#include "transport/proxy/proxy.hpp"

#include "support/thread.hpp"
#include "transport/gda/gda.hpp"
#include "transport/network/network.hpp"

namespace gshmem::impl {
namespace {

using detail::Command;
using detail::queue_slots;

bool has(const Command& command, Command::Flags flag) { return (command.flags & flag) != 0; }

net::Local on_host(const void* buffer) {
  return {static_cast<char*>(const_cast<void*>(buffer)), false};
}

}  // namespace

Proxy::Proxy(const Router& router, Device& device, const Health& health, int my_pe)
    : router_(router),
      health_(health),
      my_pe_(my_pe),
      queue_(static_cast<detail::Queue*>(device.allocate_pinned(sizeof(detail::Queue))), {&device}),
      entrance_(static_cast<detail::QueueEntrance*>(device.allocate(sizeof(detail::QueueEntrance))),
                {&device}) {
  std::memset(static_cast<void*>(queue_.get()), 0, offsetof(detail::Queue, payloads));
  const detail::QueueEntrance fresh{queue_.get(), nullptr, 0, 0, {}};
  router.gpu()->upload(entrance_.get(), &fresh, sizeof fresh);
  unanswered_.reserve(queue_slots);
}

void Proxy::start() {
  if (!thread_.joinable()) thread_ = start_thread("gshmem-proxy", [this] { run(); });
}

Proxy::~Proxy() { stop(); }

void Proxy::stop() noexcept {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

void Proxy::add_scratch(const Scratch& scratch) {
  const std::scoped_lock lock(scratch_mutex_);
  scratch_.insert(detail::address_of(scratch.region.base), scratch.region.extent, scratch);
}

void Proxy::remove_scratch(const Scratch& scratch) noexcept {
  const std::scoped_lock lock(scratch_mutex_);
  scratch_.erase(scratch);
}

// A running kernel may have left a gap before the requests of one that has ended.
void Proxy::catch_up() const {
  const auto served = [&] { return __atomic_load_n(&queue_->served, __ATOMIC_ACQUIRE); };
  const uint64_t first = served();
  int32_t pending = 0;
  for (const auto& words : queue_->requests) {
    const uint64_t stamp = __atomic_load_n(words, __ATOMIC_ACQUIRE) >> 32;
    pending = std::max(pending, static_cast<int32_t>(stamp - first));
  }
  health_.wait_until([&] { return served() >= first + pending; },
                     [] { return Awaited{{}, "the requests of its kernels to be sent", 1}; });
}

std::optional<detail::Request> Proxy::request_of(uint64_t ticket) const {
  std::array<uint32_t, sizeof(detail::Request) / 4> halves{};
  for (size_t i = 0; i < halves.size(); ++i) {
    const uint64_t word =
        __atomic_load_n(&queue_->requests[ticket % queue_slots][i], __ATOMIC_ACQUIRE);
    if ((word ^ detail::stamp_of(ticket)) >> 32 != 0) return std::nullopt;
    halves[i] = static_cast<uint32_t>(word);
  }
  return std::bit_cast<detail::Request>(halves);
}

void Proxy::run() {
  const Outcome failure = attempt([&] {
    for (Backoff backoff(health_.is_oversubscribed()); !stopping_ && !health_.failed();) {
      if (request_of(next_)) {
        serve_batch();
        backoff = Backoff(health_.is_oversubscribed());
      } else {
        // That sends what has been batched, and serves the replies that kernels wait for.
        health_.drive();
        backoff.pause_after_poll();
      }
    }
  });
  if (!failure) return;
  health_.raise(GSHMEM_ERR_ABORTED,
                concat("a kernel of PE ", my_pe_, " made the job fail: ", failure->what()));
}

// The requests of a batch overlap in time, and are waited for together.
void Proxy::serve_batch() {
  const std::scoped_lock lock(scratch_mutex_);
  for (const uint64_t end = next_ + queue_slots / 4; next_ != end; ++next_) {
    const auto request = request_of(next_);
    if (!request) break;
    const size_t slot = next_ % queue_slots;
    __builtin_prefetch(&queue_->requests[(slot + 8) % queue_slots]);
    values_[slot] = 0;
    serve(*request, slot);
    if (has(request->command, Command::answered)) {
      unanswered_.emplace_back(next_, request->command.pe);
    } else {
      // Or an old answer could pass for a new one when the stamps' low halves come round again.
      answer(next_);
    }
  }
  for (const auto& [ticket, pe] : unanswered_) {
    if (net::Network* network = router_.network()) network->complete(pe);
    answer(ticket);
  }
  unanswered_.clear();
  __atomic_store_n(&queue_->served, next_, __ATOMIC_RELEASE);
}

void Proxy::serve(const detail::Request& request, size_t slot) {
  const Command command = request.command;
  if (has(command, Command::after_nic) && router_.gda() != nullptr) router_.gda()->catch_up();
  if (command.kind == Command::fence) return network().fence();
  if (command.kind == Command::quiet) return network().complete();
  if (command.kind >= Command::put) return transfer(request, slot);

  const Target word = target_of(request, {0, command.bytes});
  if (command.kind == Command::store) {
    return network().put(word, on_host(&request.operand), {command.bytes}, Completion::on_return);
  }
  if (command.kind == Command::load) {
    return network().get(on_host(&values_[slot]), word, {command.bytes}, Completion::by_quiet);
  }
  if (((word.location.offset | word.location.region->alignment) & (command.bytes - 1)) != 0) {
    fail(GSHMEM_ERR_ARGUMENT, "the word at ", reinterpret_cast<void*>(request.address),
         " is not aligned to its size");
  }
  if (has(command, Command::ordered) && router_.network() != nullptr) network().fence();
  const WordUpdate update{
      static_cast<Atomic>(command.op),    command.bytes,   has(command, Command::floating),
      has(command, Command::conditional), request.operand, request.expected};
  router_.atomic(word, update, has(command, Command::answered) ? &values_[slot] : nullptr,
                 Completion::by_quiet);
}

void Proxy::transfer(const detail::Request& request, size_t slot) const {
  const Shape shape = queue_->shapes[slot];
  const bool is_put = request.command.kind == Command::put;
  const Target remote = target_of(
      request, detail::footprint(shape, is_put ? shape.dest_stride : shape.source_stride));
  // Work items reach whatever the kernel does.
  const net::Local local = request.operand != 0
                               ? net::Local{reinterpret_cast<char*>(request.operand), true}
                               : on_host(queue_->payloads[slot]);
  const Completion when =
      has(request.command, Command::answered) ? Completion::by_quiet : Completion::on_return;
  is_put ? network().put(remote, local, shape, when) : network().get(local, remote, shape, when);
}

net::Network& Proxy::network() const {
  if (router_.network() == nullptr) fail(GSHMEM_ERR_ARGUMENT, "its request needs a network");
  return *router_.network();
}

Target Proxy::target_of(const detail::Request& request, detail::Footprint touched) const {
  const int pe = request.command.pe;
  const Regions& regions = router_.regions();
  if (static_cast<size_t>(pe) >= regions[RegionId::scratch].peers.size()) {
    fail(GSHMEM_ERR_ARGUMENT, "a PE is out of range");
  }
  if (const auto [team, offset] = scratch_.find(request.address); team != nullptr) {
    // Asking every member beforehand would connect each PE to all.
    if (RegionId& id = team->region.ids[pe]; id == RegionId{}) id = team->find_id(pe);
    return {{&team->region, offset}, pe};
  }
  const auto* start = reinterpret_cast<const void*>(request.address + touched.begin);
  return {regions.locate(start, touched.bytes, pe, "its remote buffer").plus(-touched.begin), pe};
}

void Proxy::answer(uint64_t ticket) const {
  const size_t slot = ticket % queue_slots;
  const uint64_t stamp = detail::stamp_of(ticket);
  __atomic_store_n(&queue_->answers[slot][0], stamp | (values_[slot] & UINT32_MAX),
                   __ATOMIC_RELEASE);
  __atomic_store_n(&queue_->answers[slot][1], stamp | values_[slot] >> 32, __ATOMIC_RELEASE);
}

}  // namespace gshmem::impl
