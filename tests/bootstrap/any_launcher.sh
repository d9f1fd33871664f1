# shellcheck shell=bash
# Tests that hold under every launcher. The script that sources this sets $pe and $rank_variable,
# and defines `launch PES COMMAND...`.
# shellcheck disable=SC2154
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../launcher/checks.sh"

# rings PES...: $output is what one ring of each of these sizes prints.
rings() {
  local size me lines=()
  for size; do
    for ((me = 0; me < size; ++me)); do
      lines+=("PE $me of $size got $(((me + size - 1) % size))")
    done
  done
  prints "${lines[@]}"
}

test_jobs_start_again_and_two_at_once() {
  expect 0 launch 3 "$pe" ring ring two-at-once
  rings 3 3 3 3
}

test_an_earlier_exit_handler_may_end_and_start_jobs() {
  expect 0 launch 2 "$pe" ring-at-exit keep-until-exit
  rings 2 2
}

test_closed_standard_streams_stay_closed() {
  expect 0 launch 2 "$pe" without-streams
  rings 2
}

test_a_launch_of_one() {
  expect 0 launch 1 "$pe" ring
  rings 1
}

test_a_wrapper_passes_its_place_on_but_a_pe_does_not() {
  expect 0 launch 2 bash -c "'$pe' ring child fork ring; exit"
  rings 2 1 1 2
}

# PEs 1 and 2 are alive, but never call gshmem_init. PE 0 reports into a file, since launchers add
# words of their own when a process fails.
wait_in_vain() {
  GSHMEM_INIT_TIMEOUT=300ms launch 3 bash -c "
    if (($rank_variable == 0)); then '$pe' ring >report; touch done; else await test -e done; fi
  " &>/dev/null
  cat report
}

test_init_fails_at_its_deadline() {
  expect 0 wait_in_vain
  says "^GSHMEM_ERR_TIMEOUT: .*$absentees reach.* within 0.3 s \(GSHMEM_INIT_TIMEOUT\)"
}
