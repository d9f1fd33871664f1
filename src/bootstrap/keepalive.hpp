// An idle socket from each PE to the next, where that is on another node. The kernel at its far end
// answers for a process that is stopped or busy, and hangs up for one that has ended. So it tells
// the dead from the slow, which silence on the network does not.
#pragma once

#include <optional>
#include <string>

#include "bootstrap/node_link.hpp"

namespace gshmem::impl {

class Keepalive {
 public:
  // Collective. A PE that cannot reach the next goes without, since a firewall must not stop a job.
  Keepalive(Bootstrap& bootstrap, const std::vector<PeIdentity>& pes, const Log& log);
  Keepalive(const Keepalive&) = delete;
  Keepalive& operator=(const Keepalive&) = delete;
  ~Keepalive();

  // What has become of the next PE, if it is gone.
  std::optional<std::string> breakage();
  // The next PE has answered over the network. If it goes on doing so after a breakage, only the
  // keepalive socket's own link was down, and that must not condemn it at its next silence.
  void note_answer();

 private:
  Descriptor to_next_;
  Descriptor from_previous_;
  std::optional<std::string> breakage_;
  int answers_since_breakage_ = 0;
};

}  // namespace gshmem::impl
