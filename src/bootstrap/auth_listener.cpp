#include "bootstrap/auth_listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace gshmem::impl {
namespace {

constexpr std::chrono::seconds time_for_hello{10};
constexpr std::chrono::seconds time_in_shortage{1};
constexpr size_t room_for_stray_clients = 64;

}  // namespace

Hello Hello::mine(int rank, int size, milliseconds timeout) {
  return {current_protocol, rank, size, timeout.count(), ProcessName::mine()};
}

AuthListener::AuthListener(Descriptor listener, const Key& key, int expected_pes)
    : key_(key), most_clients_(static_cast<size_t>(expected_pes) + room_for_stray_clients) {
  add(std::move(listener));
}

std::vector<Arrival> AuthListener::wait(std::span<pollfd> others, Deadline deadline) {
  std::vector<pollfd> watched(others.begin(), others.end());
  for (const Client& client : clients_) watched.push_back({client.arrival.socket.get(), POLLIN, 0});
  for (const Descriptor& listener : listeners_) watched.push_back({listener.get(), POLLIN, 0});
  wait_for_any(watched, clients_.empty() ? deadline : std::min(deadline, clients_[0].deadline));
  std::copy_n(watched.begin(), others.size(), others.begin());

  std::vector<Arrival> arrivals;
  size_t next = others.size();
  for (Client& client : clients_) {
    if (watched[next++].revents != 0 && read_hello(client))
      arrivals.push_back(std::move(client.arrival));
  }
  std::erase_if(clients_, [now = Clock::now()](const Client& client) {
    return !client.arrival.socket || client.deadline <= now;
  });
  for (; next < watched.size(); ++next) {
    if (watched[next].revents != 0) accept_from(watched[next].fd);
  }
  return arrivals;
}

void AuthListener::accept_from(int listener) {
  sockaddr_storage peer{};
  socklen_t length = sizeof peer;
  Descriptor socket(
      accept4(listener, reinterpret_cast<sockaddr*>(&peer), &length, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket) {
    const bool shortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;
    if (!shortage) return;  // the client has given up
    if (clients_.empty()) fail_errno("cannot accept a PE's connection");
    // Give the oldest client a moment: it may be a PE, which would never learn that it was dropped.
    const Client& oldest = clients_.front();
    const Deadline grace = oldest.deadline - time_for_hello + time_in_shortage;
    if (!wait_for(oldest.arrival.socket.get(), POLLIN, grace)) clients_.pop_front();
    return;
  }
  if (peer.ss_family == AF_INET || peer.ss_family == AF_INET6) {
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  } else if (!peer_is_this_user(socket.get())) {
    return;
  }
  if (clients_.size() == most_clients_) clients_.pop_front();
  const Handshake handshake = Handshake::as_listener(key_, socket.get());
  clients_.push_back({{std::move(socket), {}}, handshake, 0, after(time_for_hello)});
}

// True once the client has authenticated and said who it is. Closes the socket of one that never
// will.
bool AuthListener::read_hello(Client& client) {
  auto& [socket, hello] = client.arrival;
  Transfer result = client.handshake.advance();
  if (result == Transfer::done)
    result = receive_more(socket.get(), &hello, sizeof hello, client.received);
  if (result == Transfer::closed) socket.reset();
  return result == Transfer::done;
}

}  // namespace gshmem::impl
