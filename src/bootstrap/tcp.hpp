// IP addresses, and TCP sockets that serve both of their families.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bootstrap/socket.hpp"

namespace gshmem::impl {

// IPv4 addresses take their mapped form, ::ffff:a.b.c.d.
using IpAddress = in6_addr;

struct SocketAddress {
  IpAddress address;
  uint16_t port;
};

IpAddress from_ipv4(in_addr_t ipv4);
bool is_ipv4(const IpAddress& address);
std::string address_text(const IpAddress& address);

// The addresses at which another host might reach this one, IPv4 first.
std::vector<IpAddress> host_addresses();

// Empty if the name is not known.
std::vector<IpAddress> resolve(const std::string& host);

// Addresses travel in words: those of IPv4, then those of IPv6. What does not fit is left out.
struct AddressCounts {
  uint8_t ipv4;
  uint8_t ipv6;
};
AddressCounts pack_addresses(std::span<const IpAddress> addresses, std::span<uint32_t> words);
std::vector<IpAddress> unpack_addresses(AddressCounts counts, std::span<const uint32_t> words);

// Holds a free port on every interface, but refuses connections until listen(). May be empty.
Descriptor reserve_port();

// Listens on every interface, at the first port that is free. Empty if none is.
Descriptor listen_on_any(std::span<const uint16_t> ports);
uint16_t port_of(const Descriptor& listener);

// Empty for a Unix socket.
std::optional<SocketAddress> own_address(int socket);

// Does not wait. Empty if the attempt fails at once.
Descriptor start_connecting(const SocketAddress& listener);

// Makes the connection fail once the other host has been silent for about that long.
void probe_when_idle(const Descriptor& socket, std::chrono::milliseconds outage);

}  // namespace gshmem::impl
