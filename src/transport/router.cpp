#include "transport/router.hpp"

#include "transport/gda/gda.hpp"
#include "transport/network/local_wire.hpp"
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

enum class Reach { none, part, all };

// How much of an operation's target load and store reach.
Reach reach_of(const net::Op& op) {
  const Range mapped = op.target.mapped();
  const Range touched = op.footprint();
  if (touched.offset >= mapped.offset && touched.end() <= mapped.end()) return Reach::all;
  return touched.end() <= mapped.offset || touched.offset >= mapped.end() || mapped.bytes == 0
             ? Reach::none
             : Reach::part;
}

}  // namespace

Router::Router(Regions& regions, Scratch& scratch, NodeLink& link, net::JobInfo job)
    : regions_(regions), scratch_(scratch), link_(link), job_(std::move(job)) {}

Router::~Router() { close_network(); }

void Router::add_gpu(GpuTransport& transport) {
  const std::scoped_lock lock(set_up_mutex_);
  if (owned_network_) owned_network_->attach_gpu(transport);
  gpu_.store(&transport, std::memory_order_release);
}

bool Router::is_gpu_address(const void* local) const {
  if (const GpuTransport* transport = gpu()) return transport->kind_of(local) == MemoryKind::gpu;
  return !is_on_own_stack(local) && !regions_.find(local) && adopt_(local);
}

void Router::require_network(Bootstrap& bootstrap, const std::string& gpu_pci) {
  if (network() == nullptr) start_network(net::choose_wire(job_, bootstrap, gpu_pci), bootstrap);
}

void Router::require_local_network(Peers& world) {
  if (network() != nullptr || world.n_pes() == 1) return;
  RunningJob running(world);
  start_network({net::open_local_wire(scratch_, regions_, link_, world), "local"}, running);
}

void Router::start_network(net::ChosenWire chosen, Bootstrap& bootstrap) {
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
  nic_atomics_ = network->has_nic_atomics();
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

void Router::issue(Op op) const {
  if (op.kind == OpKind::atomic)
    return network()->atomic(op.target, op.update, op.local, op.completion);
  op.local_on_gpu = in_gpu_memory(op.local);
  split(op);
}

// A transfer that reaches into the ragged ends of a window is cut until each part has one route.
void Router::split(const Op& op) const {
  const bool is_put = op.kind == OpKind::put;
  const Reach reach = reach_of(op);
  if (reach == Reach::none) {
    const net::Local local{op.local, op.local_on_gpu};
    return is_put ? network()->put(op.target, local, op.shape(), op.completion)
                  : network()->get(local, op.target, op.shape(), op.completion);
  }
  if (reach == Reach::all) {
    char* there = op.target.address();
    return copy(is_put ? there : op.local, is_put ? op.local : there, op.shape());
  }
  if (const size_t count = op.layout.count; count > 1) {
    split(op.blocks(0, count / 2));
    return split(op.blocks(count / 2, count - count / 2));
  }
  const Range mapped = op.target.mapped();
  const size_t start = op.target.location.offset;
  const size_t cut = (start < mapped.offset ? mapped.offset : mapped.end()) - start;
  split(op.slice({0, cut}));
  split(op.slice({cut, op.bytes() - cut}));
}

void Router::issue(Op put, const Op& signal) const {
  const Reach reach = reach_of(put);
  if (reach == Reach::none && is_remote_word(signal.target, signal.update)) {
    return network()->put_signal(put.target, {put.local, in_gpu_memory(put.local)}, put.bytes(),
                                 signal.target, signal.update, put.completion);
  }
  // The two take different routes.
  put.completion = Completion::on_return;
  issue(put);
  if (reach != Reach::all) network()->complete(put.target.pe);
  cpu_fence(std::memory_order_seq_cst);
  atomic(signal.target, signal.update, nullptr, signal.completion);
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
