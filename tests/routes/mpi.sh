#!/usr/bin/env bash
# mpi.sh FAMILY LAUNCHER PE MPI_PE: the network mpi beside the program's own MPI, and without one.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
family=$1 launcher=$2 pe=${3:-} mpi_pe=${4:-} on_route=$(realpath "$(dirname "$0")")/on_route.sh
[[ -x $launcher ]] || skip "needs the launcher and the headers of $family"

launch() { "$on_route" "$family-local" "$launcher" "$@"; }

test_a_program_without_mpi_runs_one_job_after_another() {
  expect 0 launch 2 "$pe" ring ring
  prints "PE "{"0 of 2 got 1","1 of 2 got 0"}{,}
}

test_variables_that_the_launcher_inherits_change_nothing() {
  OMPI_VERSION=4.1.4 TORCHELASTIC_RUN_ID=none RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 \
    GSHMEM_INIT_TIMEOUT=30s expect 0 launch 2 "$pe" ring
  prints "PE "{"0 of 2 got 1","1 of 2 got 0"}
}

test_mpi_is_finalized_after_a_job_that_an_earlier_exit_handler_ends() {
  [[ $family == openmpi ]] || return 0 # under PMI-1, a program that links MPI must start it
  expect 0 launch 2 "$mpi_pe" watch-mpi-at-exit
  prints "PE "{"0 of 2 got 1","1 of 2 got 0"} "MPI is finalized"{,}
}

test_mpi_is_not_started_on_a_connection_to_slurm() {
  [[ $family == mpich ]] || return 0
  local step=(SLURM_STEP_ID=0 PMI_JOBID=1.0)
  expect 0 launch 2 env "${step[@]}" "$pe" ring
  expect 0 launch 2 env -u MPI_LOCALNRANKS "${step[@]}" "$pe" try
  says 2 "cannot start MPI under srun --mpi=pmi2; use --mpi=pmix"
}

test_a_sub_communicator_gets_a_network_of_its_own() {
  for way in adapter handle; do
    expect 0 launch 3 "$mpi_pe" start-mpi-threads "$way" count end-mpi
    prints "rank 0 is PE 1 of 2 got 0" "rank 2 is PE 0 of 2 got 1" "rank 1 is PE 0 of 1 got 0" \
      "MPI has 3"{,,}
  done
}

test_a_low_thread_level_names_the_call_to_change() {
  expect 0 launch 2 "$mpi_pe" start-mpi try-world end-mpi
  says 2 "^GSHMEM_ERR_UNSUPPORTED: .*replace MPI_Init with MPI_Init_thread .*MPI_THREAD_MULTIPLE"
}

test_mpi_finalize_before_gshmem_finalize_is_an_error_on_all() {
  local status=0
  output=$(launch 2 "$mpi_pe" start-mpi-threads end-mpi-early 2>&1) || status=$?
  # MPICH aborts on its own lock if MPI_Finalize begins while another thread is within a call.
  [[ $family != mpich || $output != *pthread_mutex_destroy* ]] || return 0
  ((status == 0)) || fail "it ended with status $status:" "$output"
  says 2 "^GSHMEM_ERR_(ABORTED|PEER_LOST): .*MPI_Finalize came before gshmem_finalize"
}

test_an_abort_crosses_the_network() {
  # shellcheck disable=SC2016 # the PE's shell expands it
  expect 0 launch 2 sh -c 'GSHMEM_HOST_ID=$$ exec "$@"' pe "$mpi_pe" start-mpi-threads abort end-mpi
  says 2 "^GSHMEM_ERR_ABORTED: .*PE 0 aborted the job: on purpose"
}

run_tests
