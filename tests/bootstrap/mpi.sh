#!/usr/bin/env bash
# Jobs under the launcher of one MPI family, with and without that MPI in the program.
# usage: mpi.sh openmpi|mpich [LAUNCHER PE MPI_PE]
family=$1 launcher=${2:-} pe=${3:-} mpi_pe=${4:-}
# shellcheck source=tests/bootstrap/any_launcher.sh
source "$(dirname "$0")/any_launcher.sh"
[[ -x $launcher ]] || skip "needs the launcher and the headers of $family"

# shellcheck source=tests/harness/local_mpi.sh
source "$(dirname "$0")/../harness/local_mpi.sh"
if [[ $family == openmpi ]]; then
  rank_variable=PMIX_RANK absentees="(PEs 1-2|some PE) did not"
else
  rank_variable=PMI_RANK absentees="not every PE"
fi

launch() { "$launcher" "${options[@]}" -n "$@" </dev/null; }

# Some distros pair MPICH with a launcher that it cannot use, and get several worlds of one rank.
mpi_works=$(launch 2 "$mpi_pe" start-mpi count end-mpi 2>&1 | grep -c "^MPI has 2$")

with_mpi() {
  ((mpi_works == 2)) || skip "$family does not work under its own launcher"
  expect "$1" launch "$2" "$mpi_pe" "${@:3}"
}

halves=("rank 0 is PE 1 of 2 got 0" "rank 2 is PE 0 of 2 got 1" "rank 1 is PE 0 of 1 got 0")

test_the_adapter_takes_a_sub_communicator() {
  with_mpi 0 3 start-mpi adapter end-mpi
  prints "${halves[@]}"
}

test_the_options_take_a_fortran_handle() {
  with_mpi 0 3 start-mpi handle end-mpi
  prints "${halves[@]}"
}

# As under gshmem-run, where MPI sees a world of one.
test_the_wrong_launcher_is_warned_of() {
  with_mpi 0 1 start-mpi adapter handle end-mpi
  says 0 warning
  GSHMEM_RUN_SIZE=2 with_mpi 0 1 start-mpi adapter handle end-mpi
  says 2 "warning: gshmem-run started 2 processes, but this job has one PE"
  says 2 "^rank 0 is PE 0 of 1 got 0"
}

test_mpi_and_a_job_from_the_launcher_share_a_process() {
  with_mpi 0 2 start-mpi ring count ring end-mpi
  local once=("PE 0 of 2 got 1" "PE 1 of 2 got 0" "MPI has 2")
  prints "${once[@]}" "${once[@]}"
}

test_a_job_from_the_launcher_without_mpi_init() {
  if [[ $family == openmpi ]]; then
    with_mpi 0 2 ring
    rings 2
  else
    with_mpi '[1-9]*' 2 ring
    says "^GSHMEM_ERR_BOOTSTRAP: .*PMI_FD belongs to the program's MPI, so call MPI_Init first"
  fi
}

test_unfit_communicators_are_named() {
  with_mpi 0 2 try-world start-mpi try-unfit end-mpi try-world
  local cause
  for cause in "call MPI_Init first" "is an intercommunicator" "is MPI_COMM_NULL" \
    "12345 is not the Fortran handle" "MPI_Finalize has been called"; do
    says 2 "^GSHMEM_ERR_ARGUMENT: .*$cause"
  done
}

if [[ $family == openmpi ]]; then
  test_a_missing_pmix_server_is_an_error_each_time() {
    expect 0 env PMIX_RANK=0 PMIX_NAMESPACE=ended "$pe" try try
    says 2 "^GSHMEM_ERR_BOOTSTRAP: .*cannot reach the launcher.s PMIx server"
  }
fi

over_mpi() { GSHMEM_NETWORK=mpi GSHMEM_DISABLE_IPC=1 launch "$@"; }

test_the_launchers_mpi_comes_before_that_of_the_library_path() {
  ((mpi_works == 2)) || skip "$family does not work under its own launcher"
  local name
  for name in libmpi.so.{0,12,40} libmpich.so.12; do echo "no library" >"$name"; done
  expect 0 over_mpi 2 env LD_LIBRARY_PATH="$PWD" "$pe" ring
  rings 2
}

test_a_setting_names_the_mpi() {
  GSHMEM_MPI_LIBRARY=libm.so.6 expect 0 over_mpi 2 "$pe" try
  says 2 "^GSHMEM_ERR_UNSUPPORTED: .*libm.so.6 is no MPI library"
  GSHMEM_MPI_LIBRARY=/absent/libmpi.so expect 0 over_mpi 2 "$pe" try
  says 2 "^GSHMEM_ERR_UNSUPPORTED: .*found no /absent/libmpi.so"
}

test_a_handle_has_a_deadline() {
  GSHMEM_INIT_TIMEOUT=300ms with_mpi '*' 2 start-mpi try-alone end-mpi
  says 1 "^GSHMEM_ERR_TIMEOUT: .*not every rank of the communicator"
}

run_tests
