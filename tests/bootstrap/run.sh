#!/usr/bin/env bash
# Jobs under gshmem-run, alone, and from a unique id.
# shellcheck disable=SC2016 # the PEs expand these variables
run=$1 pe=$2 rank_variable=GSHMEM_RUN_RANK absentees="PEs 1-2 did not"
# shellcheck source=tests/bootstrap/any_launcher.sh
source "$(dirname "$0")/any_launcher.sh"

launch() { "$run" -n "$@"; }

test_alone_a_program_is_a_job_of_one() {
  expect 0 "$pe" ring two-at-once
  rings 1 1 1
}

# An exit handler may call the library after static and thread-local destructors have run.
test_the_library_has_no_such_destructor() {
  expect 0 nm -D --undefined-only "$(ldd "$pe" | awk '/libgshmem.so/ { print $3 }')"
  says 0 __cxa_thread_atexit
  grep -q '__[a-z]*san_' <<<"$output" || says 0 __cxa_atexit
}

test_many_pes() {
  ulimit -Sn 1024
  expect 0 launch "${TEST_MANY_PES:-128}" "$pe" ring
  rings "${TEST_MANY_PES:-128}"
}

two_launches() {
  launch 2 "$pe" ring ring ring &
  launch 3 "$pe" ring ring ring && wait $!
}

test_two_launches_at_once() {
  expect 0 two_launches
  rings 2 2 2 3 3 3
}

test_a_launch_within_a_launch() {
  expect 0 launch 2 "$run" -n 3 "$pe" ring
  rings 3 3
}

test_programs_run_one_after_another() {
  expect 0 launch 2 sh -c '"$0" ring && "$0" ring' "$pe"
  rings 2 2
}

test_a_pe_that_ends_before_init_is_named() {
  expect 1 launch 3 --grace 60 sh -c '[ $GSHMEM_RUN_RANK = 1 ] || exec "$0" ring' "$pe"
  says 2 "^GSHMEM_ERR_PEER_LOST: .*PE 1 \(pid [0-9]+ on .+\) exited with status 0 before"
}

# PE 1 dies in gshmem_init, but the launcher sees PE 0 end first. PE 2 comes after that.
test_a_late_pe_hears_of_the_first_loss() {
  expect "[1-9]*" launch 3 --grace 60 bash -c 'case $GSHMEM_RUN_RANK in
    0) echo $$ >first; exec "$0" ring ;;
    1) timeout 1 "$0" ring; await test -e done ;;
    2) await test -s first; await test ! -e "/proc/$(<first)"; sleep 0.1; "$0" ring; touch done ;;
  esac' "$pe"
  says 2 "^GSHMEM_ERR_PEER_LOST: .*PE 1 \(pid [0-9]+ on .+\) ended or gave up during start-up"
}

# PE 1 is killed in gshmem_init, and its wrapper ends only after PE 0 has failed because of that.
test_a_death_during_start_up_is_not_blamed_on_a_survivor() {
  expect 7 launch 3 --grace 60 bash -c 'case $GSHMEM_RUN_RANK in
    0) echo $$ >first; exec "$0" ring ;;
    1) timeout 1 "$0" ring; await test ! -e "/proc/$(<first)"; touch done; exit 7 ;;
    2) await test -e done ;;
  esac' "$pe"
  says 1 "^gshmem-run: "
  says "^gshmem-run: PE 1 .* exited with status 7"
}

test_a_misspelt_setting_is_reported_once_whoever_has_it() {
  expect 0 launch 3 sh -c '[ $GSHMEM_RUN_RANK = 0 ] || export GSHMEM_LOGG=info; exec "$0" ring' "$pe"
  says 1 "PE 1.*did you mean GSHMEM_LOG"
  says 1 "did you mean"
}

test_a_bad_setting_on_one_pe_fails_all() {
  expect 1 launch 3 --grace 60 sh -c '
    [ $GSHMEM_RUN_RANK != 1 ] || export GSHMEM_HEAP_SIZE=-1G; exec "$0" ring' "$pe"
  says 3 "^GSHMEM_ERR_SETTING: .*PE 1: .*GSHMEM_HEAP_SIZE"
}

test_a_caller_without_the_secret_disturbs_nothing() {
  expect 0 launch 2 sh -c 'GSHMEM_RUN_SECRET=$(printf %064d 0) "$0" ring; exec "$0" ring' "$pe"
  says 2 "^GSHMEM_ERR_PEER_LOST: .*dropped the connection"
  says 2 "^PE . of 2 got"
}

test_stale_variables_are_an_error() {
  local stale
  mapfile -t stale < <(launch 1 env | grep ^GSHMEM_RUN_)
  expect 1 env "${stale[@]}" "$pe" ring
  says "^GSHMEM_ERR_BOOTSTRAP: .*cannot reach gshmem-run"
  expect 1 env "${stale[@]}" GSHMEM_RUN_RANK=1 "$pe" ring
  says "^GSHMEM_ERR_BOOTSTRAP: .*not as gshmem-run sets them"
}

test_a_launcher_that_cannot_be_spoken_to_is_named() {
  local name variables
  while IFS=: read -r name variables; do
    # shellcheck disable=SC2086 # a list of words
    expect 1 env $variables "$pe" ring
    says "^GSHMEM_ERR_BOOTSTRAP: .*started by $name .*GSHMEM_BOOTSTRAP=none"
    # shellcheck disable=SC2086
    expect 0 env $variables GSHMEM_BOOTSTRAP=none "$pe" ring
    rings 1
  done <<'END'
srun:SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4
Open MPI's launcher:OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2
torchrun:TORCHELASTIC_RUN_ID=none WORLD_SIZE=2
aprun:ALPS_APP_PE=0
a PMI-2 or Cray PMI launcher:PMI_RANK=3
END
}

test_a_batch_script_or_a_step_of_one_task_runs_alone() {
  expect 0 env SLURM_PROCID=0 SLURM_NTASKS=4 "$pe" ring
  rings 1
  expect 0 env SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 "$pe" ring
  rings 1
}

test_a_closed_pmi_socket_is_named() {
  expect 1 env PMI_FD=9 PMI_RANK=0 PMI_SIZE=2 "$pe" ring 9<&-
  says "^GSHMEM_ERR_BOOTSTRAP: .*PMI_FD is 9, which is no open socket"
}

test_the_setting_chooses_among_launchers() {
  GSHMEM_BOOTSTRAP=none expect 0 launch 2 "$pe" ring
  rings 1 1
  GSHMEM_BOOTSTRAP=pmix expect 1 launch 1 "$pe" ring
  says "GSHMEM_BOOTSTRAP is pmix, but no such launcher"
}

test_a_unique_id_outlives_its_maker_and_overrides_the_launcher() {
  "$pe" make-id >id || fail "no id"
  expect 0 launch 5 bash -c '
    ((GSHMEM_RUN_RANK > 2)) || TEST_RANK=$GSHMEM_RUN_RANK TEST_SIZE=3 "$0" ring-by-id child' "$pe"
  rings 3 1 1 1
}

run_tests
