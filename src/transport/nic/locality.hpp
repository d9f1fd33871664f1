// Which of a node's NICs is nearest to a PE. The plugins verbs and ofi share it.
#pragma once

#include <sched.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gshmem::impl {

struct WireSetup;

// NICs are named by their PCI addresses, such as "0000:3b:00.0".

// With a GPU, the hops up the PCI tree to its common ancestor with the NIC. Without, how many of
// `cpus` are not local to the NIC. Empty if there is no hwloc.
std::optional<std::vector<int>> distances_to(std::span<const std::string> nics,
                                             const std::string& gpu_pci, const cpu_set_t& cpus);
// For the calling PE. Without hwloc they are all the same.
std::vector<int> distances_to(std::span<const std::string> nics, const WireSetup& setup);

// The index of the least distance. The PEs of a node share equally near NICs round-robin.
size_t nearest(std::span<const int> distances, int local_rank);

}  // namespace gshmem::impl
