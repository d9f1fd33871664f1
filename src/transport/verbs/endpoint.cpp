#include "transport/verbs/endpoint.hpp"

#include <algorithm>

namespace gshmem::impl::verbs {
namespace {

constexpr uint32_t most_inline_bytes = 256;

// Capped by the device's limits.
SendCredits::Limits send_limits(const ibv_device_attr& device) {
  return {static_cast<SendCredits::Index>(std::min(64, device.max_qp_wr)),
          static_cast<SendCredits::Index>(std::min(1024, device.max_cqe / 4)), 128};
}

// Collective. The name of PE 0's port.
std::string first_rail(Bootstrap& bootstrap, const Port& port) {
  PortName name{};
  port.name().copy(name.data(), name.size() - 1);
  return allgather(bootstrap, name).front().data();
}

// Collective. Returns whether any PE has another port now.
bool move_to(const Preference& preference, Bootstrap& bootstrap, const WireSetup& setup,
             std::optional<Endpoint>& endpoint) {
  struct Result {
    bool has_moved;
    bool has_failed;
  } mine{};
  const Outcome failure = attempt([&] {
    ChosenPort chosen = find_port(setup, preference);
    mine.has_moved = chosen.candidate.name() != endpoint->port->name();
    if (mine.has_moved) endpoint.emplace(setup, std::move(chosen));
  });
  mine.has_failed = failure.has_value();
  const std::vector<Result> all = allgather(bootstrap, mine);
  if (failure) throw Error(*failure);
  if (const auto other = std::ranges::find(all, true, &Result::has_failed); other != all.end()) {
    fail(GSHMEM_ERR_SYSTEM, "PE ", other - all.begin(), " cannot open another port");
  }
  return std::ranges::any_of(all, &Result::has_moved);
}

}  // namespace

Endpoint::Endpoint(const WireSetup& setup, ChosenPort chosen)
    : port(std::make_shared<Port>(setup.settings, std::move(chosen))),
      sends(send_limits(port->limits())),
      credits(sends),
      inbox(*port, setup.size, message_bytes),
      outbox(*port, sends.buffers, message_bytes),
      // A failed connection's credits are reused while its requests are still being flushed.
      completions(port->make_completion_queue(inbox.capacity() + 2 * sends.requests)),
      datagrams(*port) {
  qp_attributes.qp_type = IBV_QPT_RC;
  qp_attributes.send_cq = qp_attributes.recv_cq = completions.get();
  qp_attributes.cap = {sends.depth, 0, 1, 0, most_inline_bytes};
  inbox.describe(qp_attributes);
  qp_attributes.cap.max_inline_data = port->inline_limit(qp_attributes);
}

Owned<ibv_qp> Endpoint::make_queue_pair() {
  Owned<ibv_qp> pair = port->make_queue_pair(qp_attributes);
  inbox.attach(*pair);
  return pair;
}

// In each class of ports, first the nearest. Then all take the same one, for a fabric whose rails
// are isolated.
Directory join_reachable(Bootstrap& bootstrap, const WireSetup& setup,
                         std::optional<Endpoint>& endpoint) {
  Directory directory;
  const auto probe = [&] {
    const Outcome failure = attempt(
        [&] { directory = make_directory(bootstrap, *endpoint->port, endpoint->datagrams); });
    if (failure && failure->status() != GSHMEM_ERR_UNSUPPORTED) throw Error(*failure);
    return failure;
  };
  const Outcome first = probe();
  if (!first) return directory;
  const auto works = [&](const Preference& preference) {
    return move_to(preference, bootstrap, setup, endpoint) && !probe();
  };
  const int n_classes = std::ranges::max(allgather(bootstrap, endpoint->port->n_classes()));
  for (int port_class = 0; port_class < n_classes; ++port_class) {
    if (!works({port_class}) && !works({port_class, first_rail(bootstrap, *endpoint->port)}))
      continue;
    if (setup.rank == 0) {
      setup.log(LogLevel::warn,
                concat(first->what(), ", so the PEs use other ports, such as ",
                       endpoint->port->name(), "; GSHMEM_VERBS_DEVICE spares this search"));
    }
    return directory;
  }
  fail(GSHMEM_ERR_UNSUPPORTED, first->what(),
       "; choose ports on one network with GSHMEM_VERBS_DEVICE, or an address with "
       "GSHMEM_VERBS_GID_INDEX, or set GSHMEM_NETWORK=mpi");
}

}  // namespace gshmem::impl::verbs
