// A runtime may refuse to map a peer's GPU memory, or offer access that then loses data or hangs,
// as behind an IOMMU or a PCIe switch with access control. So each PE's kernels test their access
// to the others before any relies on it.
#pragma once

#include <functional>

#include "collective/gpu_team.hpp"
#include "memory/peers.hpp"

namespace gshmem::impl {

struct PeerAccess {
  Outcome finding;          // this PE's
  int first_to_fail = -1;   // of all members
  bool fails_here = false;  // among those that this PE maps
  bool moves_data = false;  // even so: only atomics fail
};

// Collective over a team whose stages are idle. `connect` maps the members' memory.
PeerAccess probe_peer_access(const GpuTeam& team, Peers& members,
                             const std::function<void()>& connect);

}  // namespace gshmem::impl
