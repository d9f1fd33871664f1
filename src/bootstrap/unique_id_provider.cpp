// Starting from a unique id: PE 0 is the hub, and the others retry until it listens.
#include <sys/resource.h>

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

// PE 0 holds a socket to every PE for a moment, which the usual soft limit of 1024 may not allow.
void make_room_for_sockets(int count) {
  constexpr rlim_t for_others = 256;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || count + for_others <= limit.rlim_cur) return;
  if (count < static_cast<int>(for_others)) return;  // so low a limit is deliberate
  limit.rlim_cur = std::min(limit.rlim_cur + count, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Bootstrap open_root(const char* name, const UniqueId& id, const Hello& hello) {
  make_room_for_sockets(hello.size);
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
      name, 0, hello.size,
      [hub](const void* mine, void* parts, size_t bytes, Bootstrap::Sources sources) {
        const std::string read =
            hub->relay(std::string(static_cast<const char*>(mine), bytes), sources);
        read.copy(static_cast<char*>(parts), read.size());
      });
}

Descriptor reach_root(const UniqueId& id, Deadline deadline) {
  constexpr milliseconds longest_pause{200};
  // On PE 0's own host, TCP would only disturb whatever else listens on the candidate ports.
  Dialer dialer(id.key, made_on_this_host(id) ? std::vector<IpAddress>{} : id.addresses, id.ports);
  for (milliseconds pause{1};;
       pause = std::min(pause + pause / 2 + milliseconds(1), longest_pause)) {
    Descriptor socket = call_locally(id.key, deadline);
    if (socket || Clock::now() >= deadline) return socket;
    if ((socket = dialer.dial(std::min(deadline, after(pause))))) return socket;
  }
}

Bootstrap open_unique_id(const gshmem_unique_id_t& id, int rank, int size,
                         const Settings& settings) {
  const UniqueId decoded = UniqueId::decode(id);
  if (size == 1) return open_single_pe();
  const Hello hello = Hello::mine(rank, size, settings.init_timeout);
  if (rank == 0) return open_root(provider_name, decoded, hello);
  Descriptor socket = reach_root(decoded, after(settings.init_timeout));
  if (!socket) fail_late("PE 0 was not found " + places(decoded), settings.init_timeout);
  return join_hub(provider_name, "PE 0", std::move(socket), hello);
}

}  // namespace gshmem::impl
