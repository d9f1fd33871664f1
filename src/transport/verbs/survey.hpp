// Searching the node's RDMA devices for the port that a PE should use.
#pragma once

#include "transport/network/wire.hpp"
#include "transport/verbs/choice.hpp"
#include "transport/verbs/objects.hpp"

namespace gshmem::impl::verbs {

struct ChosenPort {
  Candidate candidate;
  Owned<ibv_context> context;
};

// Fails with GSHMEM_ERR_UNSUPPORTED and what is wrong with each port, or with GSHMEM_ERR_SETTING if
// GSHMEM_VERBS_DEVICE names none that is usable.
ChosenPort find_port(const WireSetup& setup);

}  // namespace gshmem::impl::verbs
