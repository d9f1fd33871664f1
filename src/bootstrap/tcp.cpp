#include "bootstrap/tcp.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace gshmem::impl {
namespace {

constexpr size_t words_per_ipv6 = 4;

void set_option(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

// Opens a socket and calls bind or connect on it. Empty if that fails or the host lacks the family.
template <class Call>
Descriptor open_at(Call call, const IpAddress& address, uint16_t port) {
  const bool ipv4 = is_ipv4(address);
  Descriptor result(
      socket(ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!result && errno == EMFILE) fail_errno("cannot open a socket");
  if (!result) return {};
  set_option(result, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(result, IPPROTO_TCP, TCP_NODELAY, 1);
  if (!ipv4) set_option(result, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const sockaddr_in four{AF_INET, htons(port), {address.s6_addr32[3]}, {}};
  const sockaddr_in6 six{AF_INET6, htons(port), 0, address, 0};
  const int status = ipv4
                         ? call(result.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four)
                         : call(result.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six);
  if (status != 0 && errno != EINPROGRESS) return {};
  return result;
}

// Empty unless it is one that another host could use.
std::optional<IpAddress> ip_address_of(const sockaddr& any) {
  if (any.sa_family == AF_INET) {
    return from_ipv4(reinterpret_cast<const sockaddr_in&>(any).sin_addr.s_addr);
  }
  if (any.sa_family != AF_INET6) return std::nullopt;
  const IpAddress& address = reinterpret_cast<const sockaddr_in6&>(any).sin6_addr;
  return IN6_IS_ADDR_LINKLOCAL(&address) ? std::nullopt : std::optional(address);
}

}  // namespace

IpAddress from_ipv4(in_addr_t ipv4) {
  IpAddress address{};
  address.s6_addr16[5] = 0xffff;
  address.s6_addr32[3] = ipv4;
  return address;
}

bool is_ipv4(const IpAddress& address) { return IN6_IS_ADDR_V4MAPPED(&address); }

std::string address_text(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(address) ? inet_ntop(AF_INET, &address.s6_addr32[3], text.data(), text.size())
                          : inet_ntop(AF_INET6, &address, text.data(), text.size());
}

std::vector<IpAddress> host_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};  // PEs on this host need none
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<IpAddress> addresses;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    if (const auto address = ip_address_of(*each->ifa_addr)) addresses.push_back(*address);
  }
  std::ranges::stable_partition(addresses, is_ipv4);
  return addresses;
}

std::vector<IpAddress> resolve(const std::string& host) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    if (const auto address = ip_address_of(*each->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

AddressCounts pack_addresses(std::span<const IpAddress> addresses, std::span<uint32_t> words) {
  AddressCounts counts{};
  size_t word = 0;
  for (const IpAddress& address : addresses) {
    if (!is_ipv4(address) || word == words.size()) continue;
    words[word++] = address.s6_addr32[3];
    ++counts.ipv4;
  }
  for (const IpAddress& address : addresses) {
    if (is_ipv4(address) || word + words_per_ipv6 > words.size()) continue;
    for (const uint32_t part : address.s6_addr32) words[word++] = part;
    ++counts.ipv6;
  }
  return counts;
}

std::vector<IpAddress> unpack_addresses(AddressCounts counts, std::span<const uint32_t> words) {
  std::vector<IpAddress> addresses;
  size_t word = 0;
  while (word < counts.ipv4 && word < words.size()) addresses.push_back(from_ipv4(words[word++]));
  for (int i = 0; i < counts.ipv6 && word + words_per_ipv6 <= words.size(); ++i) {
    for (uint32_t& part : addresses.emplace_back().s6_addr32) part = words[word++];
  }
  return addresses;
}

Descriptor reserve_port() {
  Descriptor socket = open_at(bind, IpAddress{}, 0);
  return socket ? std::move(socket) : open_at(bind, from_ipv4(INADDR_ANY), 0);
}

Descriptor listen_on_any(std::span<const uint16_t> ports) {
  for (const uint16_t port : ports) {
    // The IPv6 socket serves IPv4 too, where the host has IPv6 at all.
    for (const IpAddress& any : {IpAddress{}, from_ipv4(INADDR_ANY)}) {
      Descriptor listener = open_at(bind, any, port);
      if (listener && listen(listener.get(), INT_MAX) == 0) return listener;
      if (errno == EADDRINUSE) break;
    }
  }
  return {};
}

uint16_t port_of(const Descriptor& listener) {
  return own_address(listener.get()).value_or(SocketAddress{}).port;
}

std::optional<SocketAddress> own_address(int socket) {
  sockaddr_in6 six{};
  socklen_t length = sizeof six;
  getsockname(socket, reinterpret_cast<sockaddr*>(&six), &length);
  if (six.sin6_family == AF_INET6) return SocketAddress{six.sin6_addr, ntohs(six.sin6_port)};
  if (six.sin6_family != AF_INET) return std::nullopt;
  sockaddr_in four{};
  std::memcpy(&four, &six, sizeof four);
  return SocketAddress{from_ipv4(four.sin_addr.s_addr), ntohs(four.sin_port)};
}

Descriptor start_connecting(const SocketAddress& listener) {
  return open_at(connect, listener.address, listener.port);
}

void probe_when_idle(const Descriptor& socket, std::chrono::milliseconds outage) {
  // The kernel makes at most 127 probes.
  const auto seconds = static_cast<int>(std::min<int64_t>((outage.count() + 999) / 1000, 1 << 20));
  const int interval = seconds / 100 + 1;
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, (seconds + interval - 1) / interval);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

}  // namespace gshmem::impl
