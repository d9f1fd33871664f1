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
constexpr size_t room_for_strangers = 64;

}  // namespace

Hello Hello::mine(const Key& key, int rank, int size, milliseconds timeout) {
  return {key.secret, current_protocol, rank, size, timeout.count(), ProcessName::mine()};
}

AuthListener::AuthListener(std::vector<Descriptor> listeners, const Key& key, int expected_pes)
    : listeners_(std::move(listeners)),
      key_(key),
      most_callers_(static_cast<size_t>(expected_pes) + room_for_strangers) {}

std::vector<Arrival> AuthListener::wait(std::span<pollfd> others, Deadline deadline) {
  std::vector<pollfd> watched(others.begin(), others.end());
  for (const Caller& caller : callers_) watched.push_back({caller.arrival.socket.get(), POLLIN, 0});
  for (const Descriptor& listener : listeners_) watched.push_back({listener.get(), POLLIN, 0});
  wait_for_any(watched, callers_.empty() ? deadline : std::min(deadline, callers_[0].deadline));
  std::copy_n(watched.begin(), others.size(), others.begin());

  std::vector<Arrival> arrivals;
  size_t next = others.size();
  for (Caller& caller : callers_) {
    if (watched[next++].revents != 0 && hear(caller)) arrivals.push_back(std::move(caller.arrival));
  }
  std::erase_if(callers_, [now = Clock::now()](const Caller& caller) {
    return !caller.arrival.socket || caller.deadline <= now;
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
    if (!shortage) return;  // the caller has given up
    if (callers_.empty()) fail_errno("cannot accept a PE's connection");
    // It may be a PE, which would never learn that it was dropped.
    const Caller& oldest = callers_.front();
    const Deadline grace = oldest.deadline - time_for_hello + time_in_shortage;
    if (!wait_for(oldest.arrival.socket.get(), POLLIN, grace)) callers_.pop_front();
    return;
  }
  if (peer.ss_family == AF_INET || peer.ss_family == AF_INET6) {
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    send_all(socket.get(), key_.tag.data(), key_.tag.size(), Clock::now());
  } else if (!peer_is_this_user(socket.get())) {
    return;
  }
  if (callers_.size() == most_callers_) callers_.pop_front();
  callers_.push_back({{std::move(socket), {}}, 0, after(time_for_hello)});
}

// True once the caller has shown the secret. Closes the socket of one that never will.
bool AuthListener::hear(Caller& caller) const {
  auto& [socket, hello] = caller.arrival;
  const ssize_t bytes = recv(socket.get(), reinterpret_cast<char*>(&hello) + caller.received,
                             sizeof hello - caller.received, 0);
  if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (bytes > 0) {
    caller.received += static_cast<size_t>(bytes);
    if (caller.received < sizeof hello) return false;
    if (key_.admits(hello.secret)) return true;
  }
  socket.reset();
  return false;
}

}  // namespace gshmem::impl
