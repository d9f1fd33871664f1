#include "bootstrap/auth_listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "support/bytes.hpp"

namespace gshmem::impl {
namespace {

constexpr std::chrono::seconds time_for_hello{10};
constexpr std::chrono::seconds time_in_shortage{1};
constexpr size_t room_for_stray_clients = 64;

}  // namespace

Key Key::random() {
  Key key{};
  fill_randomly(std::as_writable_bytes(std::span(&key, 1)));
  return key;
}

std::string Key::socket_name() const { return "gshmem-" + to_hex(tag); }

bool Key::admits(const Secret& shown) const {
  // No early exit: the time taken must not tell how much of a guess was right.
  std::byte difference{};
  for (size_t i = 0; i < secret.size(); ++i) difference |= secret[i] ^ shown[i];
  return difference == std::byte{};
}

Hello Hello::mine(const Key& key, int rank, int size, milliseconds timeout) {
  return {key.secret, current_protocol, rank, size, timeout.count(), ProcessName::mine()};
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
    send_all(socket.get(), key_.tag.data(), key_.tag.size(), Clock::now());
  } else if (!peer_is_this_user(socket.get())) {
    return;
  }
  if (clients_.size() == most_clients_) clients_.pop_front();
  clients_.push_back({{std::move(socket), {}}, 0, after(time_for_hello)});
}

// True once the client has sent the secret. Closes the socket of one that never will.
bool AuthListener::read_hello(Client& client) const {
  auto& [socket, hello] = client.arrival;
  const ssize_t bytes = recv(socket.get(), reinterpret_cast<char*>(&hello) + client.received,
                             sizeof hello - client.received, 0);
  if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (bytes > 0) {
    client.received += static_cast<size_t>(bytes);
    if (client.received < sizeof hello) return false;
    if (key_.admits(hello.secret)) return true;
  }
  socket.reset();
  return false;
}

}  // namespace gshmem::impl
