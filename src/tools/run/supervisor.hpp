// The parent of the PEs.
#pragma once

#include <chrono>

#include "support/descriptor.hpp"

namespace gshmem::impl::run {

struct Options {
  int pes = 0;
  bool bind = true;
  bool share_gpu = false;
  std::chrono::milliseconds grace = std::chrono::seconds(2);
  char** command = nullptr;
};

// A signal that the front process passes to the supervisor.
struct Order {
  int signal;
  bool went_to_group;  // the PEs in the caller's process group have it already
};

// Runs the job and returns its exit status. When `orders` closes, the job is killed.
int supervise(const Options& options, const Descriptor& orders);

}  // namespace gshmem::impl::run
