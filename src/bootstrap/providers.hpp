// The ways to start a job.
#pragma once

#include <cstdint>
#include <optional>

#include "bootstrap/bootstrap.hpp"

namespace gshmem::impl {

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

Bootstrap open_single_pe();
Bootstrap open_launcher(const Settings& settings);
Bootstrap open_pmi(const Settings& settings);
// Empty if the site has no PMI-2 library that knows this launch.
std::optional<Bootstrap> open_pmi2(int rank, std::optional<int> size, const Settings& settings);
Bootstrap open_unique_id(const gshmem_unique_id_t& id, int rank, int size,
                         const Settings& settings);

}  // namespace gshmem::impl
