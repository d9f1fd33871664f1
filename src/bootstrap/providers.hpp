// The ways to start a job.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "bootstrap/bootstrap.hpp"

namespace gshmem::impl {

class Provider : public Bootstrap {
 public:
  Provider(const char* name, int rank, int size) : name_(name), rank_(rank), size_(size) {}

  [[nodiscard]] const char* name() const final { return name_; }
  [[nodiscard]] int rank() const final { return rank_; }
  [[nodiscard]] int size() const final { return size_; }

 private:
  const char* name_;
  int rank_;
  int size_;
};

// One job's use of a connection to the launcher that the whole process shares.
template <class Connection>
class SharedConnection final : public Provider {
 public:
  SharedConnection(const char* name, Connection& connection, std::chrono::milliseconds timeout)
      : Provider(name, connection.rank(), connection.size()),
        connection_(connection),
        timeout_(timeout) {}

  void allgather(const void* mine, void* all, size_t bytes) override {
    connection_.allgather(mine, all, bytes, timeout_);
  }

 private:
  Connection& connection_;
  std::chrono::milliseconds timeout_;
};

// What gshmem-run puts in each PE's environment.
inline constexpr const char* run_rank_variable = "GSHMEM_RUN_RANK";
inline constexpr const char* run_size_variable = "GSHMEM_RUN_SIZE";
inline constexpr const char* run_job_variable = "GSHMEM_RUN_JOB";
inline constexpr const char* run_secret_variable = "GSHMEM_RUN_SECRET";

inline constexpr const char* single_pe_advice =
    "; to run as a job of one PE, set GSHMEM_BOOTSTRAP=none";

[[noreturn]] inline void fail_sizes_differ(int pe, int other) {
  fail(GSHMEM_ERR_MISMATCH, "PE ", pe, " and PE ", other,
       " sent start-up data of different sizes; use one version of gshmem throughout");
}

// Whether the environment is that of a launch of more than one process.
bool is_one_of_several();

// Claims the launcher's rank, so that no child takes it, for a job that starts in another way.
void claim_launchers_rank();

// For a job of one PE that was started from options, such as a communicator.
void warn_of_mpi_under_run(const Settings& settings);

// The inode of the socket behind PMI_FD. 0 if there is none.
uint64_t pmi_socket_id();

std::unique_ptr<Bootstrap> open_single_pe();
std::unique_ptr<Bootstrap> open_launcher(const Settings& settings);
std::unique_ptr<Bootstrap> open_pmi(const Settings& settings);
std::unique_ptr<Bootstrap> open_unique_id(const gshmem_unique_id_t& id, int rank, int size,
                                          const Settings& settings);

}  // namespace gshmem::impl
