// A PE's distance to each NIC of its node, according to hwloc.
#pragma once

#include <sched.h>

#include <optional>

#include "transport/verbs/choice.hpp"

namespace gshmem::impl::verbs {

// With a GPU, the hops up the PCI tree to its common ancestor with the NIC. Without, how many of
// `cpus` are not local to the NIC. Empty if there is no hwloc.
std::optional<std::vector<int>> distances_to(std::span<const Candidate> ports,
                                             const std::string& gpu_pci, const cpu_set_t& cpus);

}  // namespace gshmem::impl::verbs
