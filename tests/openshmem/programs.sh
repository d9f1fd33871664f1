#!/usr/bin/env bash
# How OpenSHMEM programs start and end. CMakeLists.txt sets RUN, PROGRAM and OTHER.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"

job() { "${RUN:?}" -np "$1" "${PROGRAM:?}" "${@:2}"; }
ring=("PE 0 got 1 after 1 put" "PE 1 got 0 after 1 put")

test_a_profiler_sees_only_the_programs_calls() {
  expect 0 job 2
  prints "${ring[@]}"
}

test_statistics_count_a_put_that_would_be_a_store() {
  GSHMEM_STATS=1 expect 0 job 2
  says 2 'stats: gshmem_put +load/store +1 +8 '
}

test_global_exit_ends_and_flushes_every_pe() {
  local status pe
  for status in 0 42; do
    expect $status job 4 exit $status
    for pe in 0 1 2 3; do says "PE $pe was here"; done
    says 0 'OpenSHMEM|grace'
  done
}

test_exit_finalizes_after_the_programs_handlers() {
  expect 0 job 2 late
  prints "${ring[@]}"
}

test_destroyed_handles_are_refused() {
  expect 1 "$PROGRAM" old-team
  says '^OpenSHMEM: the team has been destroyed'
  expect 1 "$PROGRAM" old-context
  says '^OpenSHMEM: the context has been destroyed'
}

test_start_pes_needs_no_finalize() {
  expect 0 job 2 start_pes
  prints "${ring[@]}"
  expect 5 job 2 start_pes 5
  says 'PE 1 .* ended without'
}

test_a_child_sees_what_older_fork_handlers_wrote() { expect 0 job 2 fork; }

test_variables_are_symmetric_only_within_an_executable() {
  expect 0 "$RUN" -np 2 "${OTHER:?}"
  prints "${ring[@]}"
  # shellcheck disable=SC2016  # for the PEs' shells
  expect 1 "$RUN" -np 2 sh -c 'if [ "$GSHMEM_RUN_RANK" = 0 ]; then exec "$PROGRAM"; fi; exec "$OTHER"'
  says 'different executables'
  says 'has 0 bytes on PE'
  # shellcheck disable=SC2016
  expect 1 "$RUN" -np 2 sh -c '[ "$GSHMEM_RUN_RANK" = 0 ] && exec "$PROGRAM" constant; exec "$OTHER" constant'
  says '^OpenSHMEM: gshmem_get.* symmetric'
}

test_misuse_ends_the_job_and_names_the_cause() {
  local which cause
  while read -r which cause; do
    expect 1 job 2 "$which"
    says 1 "^OpenSHMEM: .*$cause"
    says 1 '^OpenSHMEM'
  done <<'END'
pe        PE 2 is out of range
address   dest .* symmetric
length    (source|size)
alignment not aligned
context   the context is NULL
team      the team is NULL
set       are no active set of 2 PEs
member    PE 0 is not in the active set
world     predefined team
END
  expect 1 "$PROGRAM" early
  says 'before shmem_init'
}

test_symmetric_size_is_a_least_size() {
  local size
  expect 8 env GSHMEM_HEAP_SIZE=1m "$PROGRAM" allocate
  says 'cannot allocate 20 MiB.*GSHMEM_HEAP_SIZE'
  for size in 20m 20971520 20480kk .5G 3.1gigs 2e7 0; do
    expect 0 env GSHMEM_HEAP_SIZE=1m SHMEM_SYMMETRIC_SIZE=$size SMA_SYMMETRIC_SIZE=x "$PROGRAM" allocate
  done
  for size in '' m -1 20x '20 m' nan inf 1e30; do
    expect 9 env SHMEM_SYMMETRIC_SIZE="$size" "$PROGRAM" init_thread
    says "SHMEM_SYMMETRIC_SIZE is '$size'"
  done
  expect 1 env SMA_SYMMETRIC_SIZE=x "$PROGRAM"
  says "SMA_SYMMETRIC_SIZE is 'x'"
}

test_variables_that_print() {
  SHMEM_VERSION='' expect 0 job 2
  says 1 '^gshmem .*OpenSHMEM 1.6$'
  SMA_INFO=0 expect 0 job 2
  says 4 '^  SHMEM_'
  SHMEM_DEBUG=1 expect 0 job 2
  says 2 'joined a job'
}

run_tests
