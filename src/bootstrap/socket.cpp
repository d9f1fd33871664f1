#include "bootstrap/socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <thread>

namespace gshmem::impl {
namespace {

// Calls bind or connect with the abstract address `name`.
template <class Call>
bool with_address(Call call, const Descriptor& socket, const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0;
}

// `step` moves some of the bytes from the given offset on.
template <class Step>
Transfer transfer(int socket, short event, size_t bytes, Deadline deadline, Step step) {
  for (size_t offset = 0; offset < bytes;) {
    const ssize_t moved = step(offset);
    if (moved > 0) {
      offset += static_cast<size_t>(moved);
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
      return Transfer::closed;
    } else if (!wait_for(socket, event, deadline)) {
      return Transfer::late;
    }
  }
  return Transfer::done;
}

}  // namespace

Descriptor open_socket(int family) {
  Descriptor result(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!result) fail_errno("cannot open a socket");
  return result;
}

Descriptor listen_locally(const std::string& name) {
  Descriptor listener = open_socket(AF_UNIX);
  if (with_address(bind, listener, name) && listen(listener.get(), INT_MAX) == 0) return listener;
  if (errno != EADDRINUSE) fail_errno("cannot listen on a Unix socket");
  return {};
}

Descriptor connect_locally(const std::string& name, Deadline deadline) {
  Descriptor connection = open_socket(AF_UNIX);
  while (!with_address(connect, connection, name)) {
    // EAGAIN is a full backlog, for which poll() cannot wait.
    if (errno != EAGAIN || Clock::now() >= deadline) return {};
    std::this_thread::sleep_for(milliseconds(1));
  }
  if (!peer_is_this_user(connection.get())) return {};
  return connection;
}

// A datagram socket has no backlog that many tests could fill.
Descriptor post_name(const std::string& name) {
  Descriptor posted(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!posted || !with_address(bind, posted, name)) fail_errno("cannot open a socket");
  return posted;
}

bool is_posted(const std::string& name) {
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!probe) fail_errno("cannot open a socket");
  return with_address(connect, probe, name);
}

bool peer_is_this_user(int local_socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(local_socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

bool wait_for_any(std::span<pollfd> watched, Deadline deadline) {
  for (;;) {
    const int ready = poll(watched.data(), watched.size(), milliseconds_until(deadline));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) fail_errno("cannot wait for a socket");
    if (Clock::now() >= deadline) return false;
  }
}

bool wait_for(int fd, short events, Deadline deadline) {
  pollfd watched{fd, events, 0};
  return wait_for_any({&watched, 1}, deadline);
}

Transfer send_all(int socket, const void* data, size_t bytes, Deadline deadline) {
  return transfer(socket, POLLOUT, bytes, deadline, [&](size_t offset) {
    return send(socket, static_cast<const char*>(data) + offset, bytes - offset,
                MSG_NOSIGNAL | MSG_DONTWAIT);
  });
}

Transfer receive_all(int socket, void* data, size_t bytes, Deadline deadline) {
  return transfer(socket, POLLIN, bytes, deadline, [&](size_t offset) {
    return recv(socket, static_cast<char*>(data) + offset, bytes - offset, MSG_DONTWAIT);
  });
}

Transfer receive_more(int socket, void* data, size_t bytes, size_t& received) {
  return transfer(socket, POLLIN, bytes - received, Clock::now(), [&](size_t /*offset*/) {
    const ssize_t got =
        recv(socket, static_cast<char*>(data) + received, bytes - received, MSG_DONTWAIT);
    if (got > 0) received += static_cast<size_t>(got);
    return got;
  });
}

}  // namespace gshmem::impl
