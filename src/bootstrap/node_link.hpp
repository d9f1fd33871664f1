// Unix sockets between the PEs of one node, in a star around the lowest of them. They carry file
// descriptors, and they close when a PE dies.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "support/descriptor.hpp"
#include "support/long_wait.hpp"

namespace gshmem::impl {

struct PeIdentity {
  std::string host;
  int pid = 0;
  int node = 0;     // nodes are numbered in the order of their lowest PEs
  int machine = 0;  // likewise; a machine may be divided into several nodes
  int sockets = 0;  // likewise; equal for PEs that can connect over Unix sockets
};

class NodeLink {
 public:
  virtual ~NodeLink() = default;

  // Of every PE of the job.
  [[nodiscard]] virtual const std::vector<PeIdentity>& identities() const = 0;
  // The PEs of this node in rising order, the caller among them.
  [[nodiscard]] virtual const std::vector<int>& local_pes() const = 0;

  // Collective over the node. Calls `use` with each local PE's descriptor, the caller's too. If
  // `use` throws or descriptors run out, the exchange still runs to its end on every PE, and then
  // the PEs that missed something throw. A PE's death or a hang_up() makes it throw instead of
  // waiting.
  virtual void share_descriptor(int mine, const std::function<void(int pe, Descriptor)>& use) = 0;

  // Called now and then while that waits for a PE. If it throws, this and later exchanges throw
  // the same.
  using Supervisor = std::function<void(LongWait& wait, int pe)>;
  virtual void supervise(Supervisor supervisor) = 0;

  // The events that poll() reports once a PE has ended or hung up. The centre of the star watches
  // all, the others watch the centre. A forked child does not hide its parent's death.
  struct Departure {
    int pe;
    pollfd event;
  };
  [[nodiscard]] virtual const std::vector<Departure>& departures() const = 0;

  // Makes this PE depart for those that watch it. Any thread may call it, more than once.
  virtual void hang_up() = 0;
};

// Collective. It fails alike on every PE.
std::unique_ptr<NodeLink> link_node(Bootstrap& bootstrap, const Settings& settings);

}  // namespace gshmem::impl
