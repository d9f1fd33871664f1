// What the PEs of a job learn of each other at start-up.
#pragma once

#include "transport/verbs/datagrams.hpp"

namespace gshmem::impl::verbs {

struct Directory {
  uint64_t job = 0;  // random: tells this job's datagrams from those of an earlier one
  std::vector<Address> addresses;  // by PE
  // What every device of the job supports.
  uint32_t largest_transfer = 0;
  bool has_atomics = false;
};

// Collective. Tries the networks that all PEs have until a ring of probes gets through, and
// leaves `port` with that GID. If none works, all fail and name two PEs that cannot communicate.
Directory make_directory(Bootstrap& bootstrap, Port& port, Datagrams& datagrams);

}  // namespace gshmem::impl::verbs
