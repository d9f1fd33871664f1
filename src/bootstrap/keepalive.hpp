// An idle socket from each PE to the next, where that is on another node. The remote kernel keeps
// it open for a process that is stopped or busy, and closes it for one that has ended. So it tells
// a dead PE from a slow one, which silence on the network does not.
#pragma once

#include <optional>
#include <string>

#include "bootstrap/node_link.hpp"

namespace gshmem::impl {

class Keepalive {
 public:
  // Collective. A PE that cannot reach the next goes without, since a firewall must not stop a job.
  // The next PE's host may be silent for `outage`.
  Keepalive(Bootstrap& bootstrap, const std::vector<PeIdentity>& pes, const Log& log,
            std::chrono::milliseconds outage);
  ~Keepalive();

  // Why the next PE counts as lost, if it does.
  std::optional<std::string> breakage();
  // The next PE has answered over the network. If it goes on doing so after a breakage, only the
  // keepalive socket's own link was down, so the breakage is forgotten.
  void note_answer();

 private:
  std::chrono::milliseconds outage_;
  Descriptor to_next_;
  Descriptor from_previous_;
  std::optional<std::string> breakage_;
  int answers_since_breakage_ = 0;
};

}  // namespace gshmem::impl
