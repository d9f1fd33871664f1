// A wire between the PEs of one node, in their scratch memory. It lets a job that has no network
// ask a neighbour for what load and store do not reach.
#pragma once

#include "memory/peers.hpp"
#include "memory/scratch.hpp"
#include "transport/network/wire.hpp"

namespace gshmem::impl::net {

// Collective over a job whose PEs all map each other's scratch memory.
std::unique_ptr<Wire> open_local_wire(Scratch& scratch, const Regions& regions, NodeLink& link,
                                      Peers& world);

}  // namespace gshmem::impl::net
