#include "transport/router.hpp"

#include "transport/gda/gda.hpp"
#include "transport/network/network.hpp"

namespace gshmem::impl {
namespace {

// A running job, as a means of starting its network.
class RunningJob final : public Bootstrap {
 public:
  explicit RunningJob(Peers& world) : world_(world) {}

  [[nodiscard]] const char* name() const override { return "job"; }
  [[nodiscard]] int rank() const override { return world_.my_pe(); }
  [[nodiscard]] int size() const override { return world_.n_pes(); }
  void allgather(const void* mine, void* all, size_t bytes) override {
    world_.allgather_bytes(mine, all, bytes);
  }

 private:
  Peers& world_;
};

net::Local local_buffer(const Router& router, const void* address) {
  return {detail::advance(const_cast<void*>(address), 0), router.in_gpu_memory(address)};
}

}  // namespace

Router::Router(Regions& regions, net::JobInfo job) : regions_(regions), job_(std::move(job)) {}

Router::~Router() { close_network(); }

void Router::add_gpu(GpuTransport& transport) {
  const std::scoped_lock lock(set_up_mutex_);
  if (owned_network_) owned_network_->attach_gpu(transport);
  gpu_.store(&transport, std::memory_order_release);
}

void Router::require_network(Bootstrap& bootstrap, const std::string& gpu_pci) {
  if (network() != nullptr) return;
  net::ChosenWire chosen = net::choose_wire(job_, bootstrap, gpu_pci);
  const Outcome started = attempt([&] {
    std::shared_ptr<DirectNic> nic = chosen.wire->direct_nic();
    auto network = std::make_unique<net::Network>(std::move(chosen), job_, regions_);
    const std::scoped_lock lock(set_up_mutex_);
    if (gpu() != nullptr) network->attach_gpu(*gpu());
    if (nic) gda_ = std::make_unique<Gda>(std::move(nic), *network, job_, regions_);
    owned_network_ = std::move(network);
  });
  if (const Outcome failure = attempt([&] { agree(bootstrap, started); })) {
    const std::scoped_lock lock(set_up_mutex_);
    gda_.reset();
    owned_network_.reset();
    throw Error(*failure);
  }
  net::Network* network = owned_network_.get();
  regions_.watch([network, gda = gda_.get()](RegionId region, Range range) {
    if (gda != nullptr) gda->forget(region, range);
    network->forget(region, range);
  });
  job_.health.attach(network);
  network_.store(network, std::memory_order_release);
  nic_atomics_ = job_.settings.nic_atomics;
}

void Router::require_network(Peers& world, const std::string& gpu_pci) {
  if (network() != nullptr) return;
  RunningJob running(world);
  require_network(running, gpu_pci);
  // No atomic of a processor may follow the first of a NIC.
  world.agree(Outcome{});
}

void Router::leave_network() {
  if (network() != nullptr) network()->leave();
}

void Router::close_network() noexcept {
  if (network() == nullptr) return;
  network()->close();
  job_.health.attach(nullptr);
  regions_.watch(nullptr);
  gda_.reset();
}

void Router::put_remote(Target dest, const void* source, Shape shape, Completion when) const {
  network()->put(dest, local_buffer(*this, source), shape, when);
}

void Router::get_remote(void* dest, Target source, Shape shape, Completion when) const {
  network()->get(local_buffer(*this, dest), source, shape, when);
}

void Router::atomic_remote(Target word, WordUpdate update, void* fetched, Completion when) const {
  network()->atomic(word, update, fetched, when);
}

void Router::put_signal_remote(Target dest, const void* source, size_t bytes, Target signal,
                               WordUpdate update, Completion when) const {
  if (!dest.is_mapped() && is_remote_word(signal)) {
    return network()->put_signal(dest, local_buffer(*this, source), bytes, signal, update, when);
  }
  // The two take different routes.
  put(dest, source, {bytes}, Completion::on_return);
  if (!dest.is_mapped()) network()->complete(dest.pe);
  cpu_fence(std::memory_order_seq_cst);
  atomic(signal, update, nullptr, when);
}

void Router::post_remote(Target dest, const void* source, size_t bytes, Target flag,
                         uint64_t value) const {
  network()->post(dest, source, bytes, flag, value);
}

void Router::catch_up() const {
  if (const Backlog* backlog = backlog_.load(std::memory_order_acquire)) backlog->catch_up();
  if (gda_) gda_->catch_up();
}

void Router::fence_remote() const {
  catch_up();
  // What a kernel sends next does not queue behind the host's operations.
  gda_ ? network()->complete() : network()->fence();
}

void Router::complete_remote() const {
  catch_up();
  network()->complete();
}

void Router::complete_remote(int pe) const {
  catch_up();
  network()->complete(pe);
}

}  // namespace gshmem::impl
