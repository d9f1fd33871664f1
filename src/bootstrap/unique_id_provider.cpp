// Starting from a unique id: PE 0 is the hub, and the others retry until it listens.
#include <algorithm>

#include "bootstrap/hub.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/unique_id.hpp"

namespace gshmem::impl {
namespace {

constexpr const char* provider_name = "unique id";

// PEs that are a moment behind would otherwise wait out their deadline and learn nothing.
void reject_late_pes(AuthListener& auth_listener, const Error& error) {
  for (const Deadline deadline = after(milliseconds(500)); Clock::now() < deadline;) {
    for (const Arrival& arrival : auth_listener.wait({}, deadline)) reject(arrival.socket, error);
  }
}

Bootstrap open_root(const UniqueId& id, const Hello& hello) {
  Descriptor local = listen_locally(id.key.socket_name());
  if (!local) fail(GSHMEM_ERR_BOOTSTRAP, "another PE 0 is starting a job with this unique id");
  // The listener closes before any PE gets an answer, so a PE that is quick to start the next job
  // with this id cannot connect to this one.
  AuthListener auth_listener(std::move(local), id.key, hello.size);
  if (!id.addresses.empty()) auth_listener.add(listen_on_any(id.ports));
  const auto hub = std::make_shared<Hub>(hello.size, Hub::Interrupts{-1, -1, nullptr});
  hub->take_part(hello);
  try {
    hub->admit(auth_listener);
  } catch (const Error& error) {
    if (error.status() != GSHMEM_ERR_TIMEOUT) reject_late_pes(auth_listener, error);
    throw;
  }
  return Bootstrap::selective(
      provider_name, 0, hello.size,
      [hub](const void* mine, void* parts, size_t bytes, Bootstrap::Sources sources) {
        const std::string read =
            hub->relay(std::string(static_cast<const char*>(mine), bytes), sources);
        read.copy(static_cast<char*>(parts), read.size());
      });
}

std::string places(const UniqueId& id) {
  std::string text = "on this host";
  if (id.addresses.empty()) return text + " (the unique id was made on a host with no IP address)";
  text += " or at";
  for (const IpAddress& address : id.addresses) text += concat(' ', address_text(address));
  text += " (ports";
  for (const uint16_t port : id.ports) text += concat(' ', port);
  return text + ')';
}

bool made_on_this_host(const UniqueId& id) {
  return std::ranges::equal(id.addresses, host_addresses(), [](const auto& a, const auto& b) {
    return IN6_ARE_ADDR_EQUAL(&a, &b);
  });
}

Descriptor reach_root(const UniqueId& id, milliseconds timeout) {
  constexpr milliseconds longest_pause{200};
  const Deadline deadline = after(timeout);
  // On PE 0's own host, TCP would only disturb whatever else listens on the candidate ports.
  Dialer dialer(made_on_this_host(id) ? std::vector<IpAddress>{} : id.addresses, id.ports);
  for (milliseconds pause{1};;
       pause = std::min(pause + pause / 2 + milliseconds(1), longest_pause)) {
    if (Descriptor socket = connect_locally(id.key.socket_name(), deadline)) return socket;
    if (Clock::now() >= deadline) fail_late("PE 0 was not found " + places(id), timeout);
    if (Descriptor socket = dialer.dial(id.key.tag, std::min(deadline, after(pause))))
      return socket;
  }
}

}  // namespace

Bootstrap open_unique_id(const gshmem_unique_id_t& id, int rank, int size,
                         const Settings& settings) {
  const UniqueId decoded = UniqueId::decode(id);
  if (size == 1) return open_single_pe();
  const Hello hello = Hello::mine(decoded.key, rank, size, settings.init_timeout);
  if (rank == 0) return open_root(decoded, hello);
  return join_hub(provider_name, "PE 0", reach_root(decoded, settings.init_timeout), hello);
}

}  // namespace gshmem::impl
