// The parent of the PEs.
#pragma once

#include "support/descriptor.hpp"
#include "tools/run/options.hpp"

namespace gshmem::impl::run {

// What the front process tells the supervisor.
struct Order {
  int signal;
  bool went_to_group;  // the PEs in the caller's process group have it already
};

bool asks_to_end(int signal);

// Runs the job and returns its exit status. When `orders` closes, the job is killed.
int supervise(const Options& options, const Descriptor& orders);

}  // namespace gshmem::impl::run
