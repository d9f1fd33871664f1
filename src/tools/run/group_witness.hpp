// Tells a signal that was sent to the whole process group from one that was sent to this process.
// The kernel does not say, so an idle child in the same group checks whether it got the signal too.
#pragma once

#include "support/descriptor.hpp"

namespace gshmem::impl::run {

class GroupWitness {
 public:
  // Forks. Call it while this process has one thread.
  GroupWitness();
  ~GroupWitness();

  [[nodiscard]] int pid() const { return pid_; }

  // For a signal that this process has just accepted.
  [[nodiscard]] bool also_got(int signal) const;

 private:
  int parent_ = getpid();
  int pid_ = -1;
  Descriptor socket_;
};

}  // namespace gshmem::impl::run
