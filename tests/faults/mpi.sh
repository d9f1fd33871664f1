#!/usr/bin/env bash
# mpi.sh FAMILY LAUNCHER PE: a PE is missing or lost under an MPI that spans two nodes.
# shellcheck disable=SC2016 # the PE's shell expands these variables
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
family=$1 launcher=$2 pe=$3 on_route=$(realpath "$(dirname "$0")")/../routes/on_route.sh

# launch PES COMMAND...: the launcher's status is its own business, but it must end.
launch() {
  local status=0
  output=$(timeout 60 "$on_route" "$family" "$launcher" "$@" 2>&1) || status=$?
  ((status != 77)) || skip "${output#skip: }"
  ((status != 124)) || fail "the job did not end:" "$output"
}

# suffer FAULT [WRAPPER...]: PE 1 exits without finalizing if the command FAULT fails.
suffer() { TEST_FAULT=$1 launch 2 "${@:2}" "$pe" suffer; }

test_a_killed_pe_ends_the_job() {
  suffer 'echo dying; kill -KILL $PPID'
  says "dying|signal 9"
}

# The wrapper keeps the launcher from noticing, as srun may not, until all of $1 PEs have ended.
unnoticed=(bash -c '"${@:2}"; touch "$0/ended.$$"
  until ended=("$0"/ended.*) && ((${#ended[@]} == $1)); do sleep 0.1; done')

test_a_pe_that_exits_is_named_without_the_launcher() {
  suffer false "${unnoticed[@]}" "$PWD" 2
  says "^GSHMEM_ERR_PEER_LOST: .*has lost PE 1 \(pid [0-9]+ on node2\): (it has ended|.*MPI)"
  says "^after [0-9] s"
}

test_survivors_on_both_nodes_end() {
  TEST_FAULT=false launch 4 "${unnoticed[@]}" "$PWD" 4 "$pe" suffer
  says 3 "^GSHMEM_ERR_PEER_LOST: .*PE 1 "
}

# Not every launcher ends the stuck PE, so that one leaves when the other has.
test_an_exit_after_the_timeout_does_not_wait_for_the_stuck_pe() {
  GSHMEM_TIMEOUT=1 launch 2 bash -c 'cd "$0"; "$@"; touch gave-up' "$PWD" "$pe" give-up
  says "^GSHMEM_ERR_TIMEOUT: .*for PE 1 "
}

if [[ $family == openmpi ]]; then
  # The odd PEs are on one node and the even ones on the other. PE 0 starts last and gives up first.
  test_pes_that_never_start_are_listed_across_nodes() {
    launch 5 bash -c 'cd "$0"; case $PMIX_RANK in
      0) sleep 1; GSHMEM_INIT_TIMEOUT=1 "$1" try; touch done ;;
      1 | 2) GSHMEM_INIT_TIMEOUT=4 "$1" try >/dev/null ;;
      *) until [ -e done ]; do sleep 0.1; done ;;
    esac' "$PWD" "$pe"
    says "^GSHMEM_ERR_TIMEOUT: .*PEs 3-4 did not reach gshmem_init within 1 s"
  }

  test_a_host_that_falls_silent_is_named() {
    TEST_REPAIR='ip link set eth0 up' suffer 'ip link set eth0 down' env GSHMEM_LINK_TIMEOUT=4s
    says "^GSHMEM_ERR_PEER_LOST: .*has lost PE 1 \(pid [0-9]+ on node2\): its host has not answered for 4 s"
    says "^after ([0-9]|10) s"
  }
fi

run_tests
