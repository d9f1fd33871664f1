// Unix sockets between the PEs of one node, in a star around the lowest of them. They carry file
// descriptors, and they close when a PE dies.
#pragma once

#include <poll.h>

#include <atomic>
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

struct DescriptorMessage;

class NodeLink {
 public:
  struct Neighbour {
    int pe;
    Descriptor socket;
    Descriptor process;  // a pidfd, where there is one: a forked child keeps the socket open
  };

  // The centre's neighbours are the other local PEs, in order. Their one neighbour is the centre.
  NodeLink(int me, std::vector<PeIdentity> identities, std::vector<int> local_pes,
           std::vector<Neighbour> neighbours);
  ~NodeLink();

  // Of every PE of the job.
  [[nodiscard]] const std::vector<PeIdentity>& identities() const { return identities_; }
  // The PEs of this node in rising order, the caller among them.
  [[nodiscard]] const std::vector<int>& local_pes() const { return local_pes_; }

  // Collective over the node. Calls `use` with each local PE's descriptor, the caller's too. If
  // `use` throws or descriptors run out, the exchange still runs to its end on every PE, and then
  // the PEs that missed something throw. A PE's death or a hang_up() makes it throw instead of
  // waiting.
  void share_descriptor(int mine, const std::function<void(int pe, Descriptor)>& use);

  // Called now and then while that waits for a PE. If it throws, this and later exchanges throw
  // the same.
  using Supervisor = std::function<void(LongWait& wait, int pe)>;
  void supervise(Supervisor supervisor) { supervisor_ = std::move(supervisor); }

  // The events that poll() reports once a PE has ended or hung up. The centre of the star watches
  // all, the others watch the centre. A forked child does not hide its parent's death.
  struct Departure {
    int pe;
    pollfd event;
  };
  [[nodiscard]] const std::vector<Departure>& departures() const { return watched_; }

  // Makes this PE depart for those that watch it. Any thread may call it, more than once.
  void hang_up();

 private:
  [[nodiscard]] bool is_centre() const { return me_ == local_pes_[0]; }
  void watch(int pe, const Descriptor& source, short event);
  DescriptorMessage collect_and_send(DescriptorMessage round);
  DescriptorMessage report_to_centre(const DescriptorMessage& report);
  DescriptorMessage receive(const Neighbour& from);
  [[noreturn]] void call_off(int lost);
  [[noreturn]] void fail_missing(int owner, bool no_room_here) const;

  int me_;
  std::vector<PeIdentity> identities_;
  std::vector<int> local_pes_;
  std::vector<Neighbour> neighbours_;
  std::atomic<bool> hung_up_ = false;
  Descriptor hang_up_event_;

  // For share_descriptor().
  Descriptor departures_;  // stays readable once anyone has departed
  int lost_pe_ = -1;
  Supervisor supervisor_;
  Outcome abandoned_;

  std::vector<Departure> watched_;
};

// `rest` continues a sentence about the PE.
Error lost_pe(const std::vector<PeIdentity>& identities, int pe, const char* rest);

// Collective. It fails alike on every PE.
std::unique_ptr<NodeLink> link_node(Bootstrap& bootstrap, const Settings& settings);

}  // namespace gshmem::impl
