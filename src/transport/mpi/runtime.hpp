// The process's MPI, as its plugin uses it.
#pragma once

#include <mpi.h>

#include <functional>
#include <string>

#include "transport/network/wire.hpp"

namespace gshmem::impl::mpi {

// Names `call`, and adds MPI's error string.
std::string describe_failure(int code, const char* call);
// Fails with that text.
void check(int code, const char* call);

// The first line of the library's description of itself.
std::string library_name();

// MPICH 4.0 with UCX over TCP hangs in MPI_Finalize if a peer is still polling, or has received
// from this process without ever sending to it.
bool has_fragile_finalize();

// Fails unless MPI can be started, or runs and allows calls from any thread at any time.
void check_usable();

// Fails likewise. The wire starts MPI when it joins a job.
std::unique_ptr<Wire> open_wire(const WireSetup& setup);

// Starts MPI unless it is running. An MPI that was started here is finalized once the process is
// exiting and its last use has ended. If a use stays open, the launcher sees an abnormal exit.
class Use {
 public:
  // The function is called if MPI_Finalize comes first, while MPI still works.
  explicit Use(std::function<void()> on_finalize);
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use();

  // After a PE was lost, for which MPI_Finalize would wait forever.
  static void never_finalize();
  // Another process may be stuck, so an exit with a failure does not wait in MPI_Finalize.
  static void note_failed_job();

 private:
  static int tell_all(MPI_Comm self, int keyval, void* attribute, void* extra);

  std::function<void()> on_finalize_;
};

}  // namespace gshmem::impl::mpi
