#include "tools/run/server.hpp"

#include <sys/eventfd.h>

namespace gshmem::impl::run {

Server::Server(int pes)
    : pes_(pes),
      auth_listener_(listen_locally(key_.socket_name()), key_, pes),
      refusal_event_(eventfd(0, EFD_CLOEXEC)),
      stop_event_(eventfd(0, EFD_CLOEXEC)) {
  if (!refusal_event_ || !stop_event_) fail_errno("cannot make an eventfd");
}

Server::~Server() {
  stopping_ = true;
  eventfd_write(stop_event_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void Server::start() { thread_ = std::thread(&Server::serve, this); }

void Server::refuse(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (refusal_.empty()) refusal_ = reason;
  eventfd_write(refusal_event_.get(), 1);
}

int Server::dead_pe() {
  // The hub is about to see the hang-up, unless a forked child keeps the socket open.
  const std::unique_lock lock(relaying_,
                              std::chrono::system_clock::now() + std::chrono::seconds(1));
  return dead_pe_;
}

void Server::serve() {
  while (!stopping_) {
    // A hub serves one gshmem_init. It always ends by throwing, at the latest when the first PE is
    // done and hangs up, and tells the PEs that still wait.
    attempt([&] {
      Hub hub(pes_, {refusal_event_.get(), stop_event_.get(), [&] { fail_with_refusal(); },
                     [&](int pe) { dead_pe_ = dead_pe_ < 0 ? pe : dead_pe_.load(); }});
      admit(hub);
      const std::scoped_lock lock(relaying_);
      for (;;) hub.relay(std::nullopt);
    });
  }
}

void Server::admit(Hub& hub) {
  try {
    hub.admit(auth_listener_);
    first_loss_.reset();
    dead_pe_ = -1;
  } catch (const Error& error) {
    if (!first_loss_ && error.status() == GSHMEM_ERR_PEER_LOST) first_loss_ = error;
    throw;
  }
}

void Server::fail_with_refusal() {
  // A PE that was told of that loss can end before the lost one has finished dying.
  if (first_loss_) throw Error(*first_loss_);
  const std::scoped_lock lock(mutex_);
  fail(GSHMEM_ERR_PEER_LOST, refusal_, " before the job had started");
}

}  // namespace gshmem::impl::run
