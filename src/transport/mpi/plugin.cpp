// The plugins openmpi, mpich and mpiabi. They link no MPI: the process's supplies the symbols.
#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "bootstrap/deadline.hpp"
#include "bootstrap/libraries.hpp"
#include "support/plugin_entry.hpp"
#include "transport/mpi/runtime.hpp"

namespace gshmem::impl {
namespace {

using mpi::check;

// By default, MPI aborts the job on an error.
class ErrorsReturn {
 public:
  explicit ErrorsReturn(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_get_errhandler(comm_, &handler_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }
  ErrorsReturn(const ErrorsReturn&) = delete;
  ErrorsReturn& operator=(const ErrorsReturn&) = delete;
  ~ErrorsReturn() {
    MPI_Comm_set_errhandler(comm_, handler_);
    MPI_Errhandler_free(&handler_);
  }

 private:
  MPI_Comm comm_;
  MPI_Errhandler handler_{};
};

MPI_Comm communicator_of(int handle) {
  // An invalid handle is reported on one of these, depending on the version of the standard.
  const ErrorsReturn world(MPI_COMM_WORLD);
  const ErrorsReturn self(MPI_COMM_SELF);
#ifdef MPI_ABI_VERSION
  MPI_Comm comm = MPI_Comm_fromint(handle);
#else
  MPI_Comm comm = MPI_Comm_f2c(handle);
#endif
  if (comm == MPI_COMM_NULL) fail(GSHMEM_ERR_ARGUMENT, "the communicator is MPI_COMM_NULL");
  int is_inter = 0;
  if (comm == MPI_Comm{} || MPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS) {
    fail(GSHMEM_ERR_ARGUMENT, handle, " is not the Fortran handle of a communicator");
  }
  if (is_inter != 0) {
    fail(GSHMEM_ERR_ARGUMENT, "the communicator is an intercommunicator; use MPI_Intercomm_merge");
  }
  return comm;
}

bool completes(MPI_Request& request, Deadline deadline) {
  const Deadline start = Clock::now();
  for (int done = 0;;) {
    check(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    const Deadline now = Clock::now();
    if (done != 0 || now >= deadline) return done != 0;
    // MPI makes progress only inside its calls, so the sleeps stay short.
    std::this_thread::sleep_for(std::min<Clock::duration>((now - start) / 16, milliseconds(1)));
  }
}

void gather_parts(MPI_Comm comm, int rank, int size, milliseconds timeout, const void* mine,
                  void* all, size_t bytes) {
  const size_t total = bytes * static_cast<size_t>(size);
  auto buffer = std::make_unique<char[]>(total);
  std::memcpy(&buffer[bytes * static_cast<size_t>(rank)], mine, bytes);
  MPI_Request request{};
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, buffer.get(), static_cast<int>(bytes), MPI_BYTE,
                       comm, &request),
        "MPI_Iallgather");
  if (!completes(request, after(timeout))) {
    // A collective cannot be cancelled, so MPI keeps the buffer.
    [[maybe_unused]] const char* abandoned = buffer.release();
    fail_late("not every rank of the communicator reached gshmem_init", timeout);
  }
  std::memcpy(all, buffer.get(), total);
}

class Mpi final : public MpiPlugin {
 public:
  Bootstrap bootstrap(Communicator communicator, milliseconds timeout) override {
    MPI_Comm comm = communicator ? communicator_of(*communicator) : MPI_COMM_WORLD;
    int rank = 0;
    int size = 0;
    check(MPI_Comm_rank(comm, &rank), "MPI_Comm_rank");
    check(MPI_Comm_size(comm, &size), "MPI_Comm_size");
    return {"mpi", rank, size, std::bind_front(gather_parts, comm, rank, size, timeout)};
  }

  std::unique_ptr<Wire> wire(const WireSetup& setup) override { return mpi::open_wire(setup); }
};

}  // namespace
}  // namespace gshmem::impl

GSHMEM_PLUGIN(gshmem::impl::MpiPlugin, gshmem::impl::Mpi)
