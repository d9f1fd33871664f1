#!/usr/bin/env bash
# How a job under gshmem-run ends: failures, signals, and what is left afterwards.
# shellcheck disable=SC2016 # the PEs expand these variables
# shellcheck source=tests/launcher/background.sh
source "$(dirname "$0")/background.sh"
run=$1

test_the_first_failure_gives_the_status() {
  # PE 0 fails too, but only once PE 2 has been reaped.
  expect 7 "$run" -n 3 --grace 60 bash -c 'case $GSHMEM_RUN_RANK in
    0) await test -s first && await test ! -e "/proc/$(<first)" && echo outlived && exit 9 ;;
    2) echo $$ >first && exit 7 ;;
  esac'
  says 1 "^gshmem-run: "
  says "^gshmem-run: PE 2 \(pid $(<first) on .+\) exited with status 7$"
  says outlived
}

test_a_killed_pe_gives_its_signal() {
  expect 137 "$run" -n 2 sh -c '[ $GSHMEM_RUN_RANK = 0 ] || kill -KILL $$'
  says "PE 1 .* was ended by signal 9"
}

test_a_pe_that_succeeds_early_ends_nobody() {
  expect 0 "$run" -n 2 --grace 0 sh -c '[ $GSHMEM_RUN_RANK = 0 ] || { sleep 0.2; echo late; }'
  prints late
}

test_survivors_get_sigterm_and_then_sigkill() {
  expect 5 "$run" -n 2 --grace 0 bash -c '
    ((GSHMEM_RUN_RANK == 1)) && await test -s ready.0 && exit 5
    trap "echo got TERM" TERM
    linger'
  says 1 "^got TERM$"
  says "ending 1 PE still running"
  expect 0 nothing_is_left
}

test_status_survives_an_ignored_sigchld() {
  expect 3 env --ignore-signal=CHLD "$run" -n 2 sh -c 'exit 3'
}

test_signals_reach_every_pe() {
  local signal
  for signal in HUP INT QUIT TERM USR1 USR2 ALRM; do
    rm -f ready.*
    start "$run" -n 2 --grace 60 bash -c "trap 'echo $signal; exit 0' $signal; linger"
    kill -"$signal" "$job"
    ends_with 0
    prints "$signal" "$signal"
  done
}

# PE 1 has left the group, so only it needs a copy.
test_a_signal_to_the_process_group_arrives_once() {
  start "$run" -n 2 bash -c '((GSHMEM_RUN_RANK == 0)) && exec "$@"; exec setsid "$@"' pe \
    bash -c 'trap "echo USR1" USR1; trap "exit 0" USR2; linger'
  # While the launcher is stopped, PE 0 handles the original before a copy could merge with it.
  kill -STOP "$job"
  kill -USR1 -- -"$job"
  await grep -q USR1 log
  kill -CONT "$job"
  await awk 'END { exit NR < 2 }' log
  kill -USR2 "$job"
  ends_with 0
  prints USR1 USR1
}

test_a_user_signal_does_not_end_the_job() {
  start "$run" -n 2 --grace 0 bash -c 'trap "touch got.$GSHMEM_RUN_RANK" USR1; linger'
  kill -USR1 "$job"
  await test -e got.0 -a -e got.1
  kill -HUP "$job"
  ends_with 129
}

test_pes_that_ignore_an_interrupt_are_ended() {
  start "$run" -n 2 --grace 0 bash -c 'trap "" INT; linger'
  kill -INT "$job"
  ends_with 130
  says "ending 2 PEs"
  expect 0 nothing_is_left
}

test_a_hang_up_is_ignored_under_nohup() {
  start nohup "$run" -n 2 --grace 0 bash -c linger
  kill -HUP "$job"
  kill -TERM "$job"
  ends_with 143
}

test_a_job_that_succeeds_leaves_no_daemon() {
  expect 0 "$run" -n 2 bash -c '
    setsid bash -c "sleep 100 & echo \$\$ \$! >pids.$GSHMEM_RUN_RANK; wait" &>/dev/null &
    await test -s pids.$GSHMEM_RUN_RANK'
  expect 0 nothing_is_left
}

test_killing_the_launcher_leaves_nothing() {
  start "$run" -n 2 bash -c linger
  kill -KILL "$job"
  ends_with 137
  await nothing_is_left
  await is_gone "$(<ready.0)"
}

test_killing_the_process_group_leaves_nothing() {
  start "$run" -n 2 bash -c linger
  kill -KILL -- -"$job"
  ends_with 137
  await nothing_is_left
}

test_killing_the_supervisor_leaves_nothing() {
  start "$run" -n 2 bash -c linger
  kill -KILL "$(<ready.0)"
  ends_with 137
  says "supervising process was ended by signal 9"
  expect 0 nothing_is_left
}

run_tests
