#!/usr/bin/env bash
# jobs.sh RUN PE LOADER MODULE WINDOW_TEST: PEs that differ, run short, are killed or unloaded, and
# jobs in poor surroundings.
# shellcheck disable=SC2016 # the PEs expand these variables
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
run=$1 pe=$2 loader=$3 module=$4 window_test=$5
on_route=$(realpath "$(dirname "$0")")/../routes/on_route.sh
ring=("PE 0 of 3 got 2" "PE 1 of 3 got 0" "PE 2 of 3 got 1")

test_settings_that_must_agree_are_named_on_all() {
  local setting
  for setting in HEAP_SIZE=1048576 COLLECTIVE_RADIX=3 NETWORK=mpi DISABLE_IPC=1 ATOMICS=nic; do
    expect 0 "$run" -n 3 sh -c '[ $GSHMEM_RUN_RANK != 2 ] || export GSHMEM_$1; exec "$0" try' \
      "$pe" "$setting"
    says 3 "^GSHMEM_ERR_MISMATCH: .*GSHMEM_${setting%=*} is .* on PE 0 and ${setting#*=} on PE 2"
  done
}

test_another_version_is_named_on_all() {
  expect 0 "$run" -n 3 "$pe" differ-in-version
  says 3 "^GSHMEM_ERR_MISMATCH: .*the version of gshmem is .* on PE 0 and .*\.1[0-9][0-9]\..* on PE 1"
}

test_any_pe_may_run_short_of_descriptors_at_any_point() {
  expect 0 "$run" -n 3 "$pe" run-short-of-descriptors
  says 0 "GSHMEM_ERR_TIMEOUT"
  says "gshmem_init.*raise ulimit -n"
  says "gshmem_malloc.*raise ulimit -n"
  says 9 "^PE . of 3 got"
}

test_an_ignored_refusal_is_told_in_a_long_wait_and_at_finalize() {
  GSHMEM_REPORT_AFTER=100ms expect 0 "$run" -n 2 "$pe" ignore-refusals
  says 2 "did not ask why"
  says 1 "^gshmem PE 0: warning: .*did not ask why: gshmem_put on PE 0: dest"
  says 1 "^gshmem PE 0: warning: .*did not ask why: gshmem_get on PE 0"
}

test_a_forked_child_can_release_nothing() {
  expect 0 "$run" -n 3 "$pe" release-in-a-child
  says 6 "^GSHMEM_ERR_ARGUMENT: gshmem_(free|finalize) .*forked from"
  says 3 "^PE . of 3 got"
}

test_a_second_finalize_is_refused() {
  expect 0 "$run" -n 2 "$pe" finalize-twice
  says 2 "^GSHMEM_ERR_ARGUMENT: gshmem_finalize: the job is finalized already"
}

test_a_library_with_a_job_is_unloaded() {
  local route
  for route in two-sided mixed; do
    expect 0 "$on_route" $route "$run" 3 "$loader" "$module" busy-ring ring leave-open
    prints "${ring[@]}" "${ring[@]}"
  done
}

test_two_jobs_with_networks_share_a_node() {
  local job=("$on_route" mixed "$run" 3 "$pe" busy-ring ring)
  expect 0 bash -c '"$@" & "$@" && wait $!' both "${job[@]}"
  prints "${ring[@]}" "${ring[@]}" "${ring[@]}" "${ring[@]}"
}

# in_sandbox SCRIPT WORD...: with mounts, interfaces and System V memory of its own.
in_sandbox() {
  local user
  for user in "" --map-root-user; do
    if unshare --mount --net --ipc $user mount -t tmpfs none /dev/shm 2>/dev/null; then
      PATH=$PATH:/usr/sbin:/sbin unshare --mount --net --ipc $user bash -euc "$1" sandbox "${@:2}"
      return
    fi
  done
  skip "needs the right to make mount and network namespaces"
}

# large-ring takes more than 64 MB.
test_a_small_or_read_only_dev_shm_and_only_loopback() {
  local options
  in_sandbox 'ip link set lo up' || skip "needs ip(8)"
  for options in size=64m ro; do
    expect 0 in_sandbox 'mount -t tmpfs -o $1 none /dev/shm; ip link set lo up; "${@:2}"' $options \
      "$on_route" mixed "$run" 3 "$pe" large-ring busy-ring
    prints "${ring[@]}" "${ring[@]}"
  done
}

test_no_home_folder() {
  expect 0 env -u HOME "$run" -n 3 "$pe" ring
  prints "${ring[@]}"
  expect 0 env HOME="$PWD/none" XDG_CONFIG_HOME=/dev/null TMPDIR="$PWD/none" "$run" -n 3 "$pe" ring
  prints "${ring[@]}"
}

# No process may trace one whose program it cannot read. The test driver could not work so.
test_another_user_without_the_right_to_trace() {
  local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
  ((EUID == 0)) || as_nobody=()
  "${as_nobody[@]}" "$pe" ||
    skip "needs a second user who can reach the build"
  install -m 111 "$pe" "$window_test" . || fail "cannot copy the programs"
  chmod 755 .
  export GSHMEM_GPU_DRIVER=none
  expect 0 "${as_nobody[@]}" "$run" -n 3 "./${pe##*/}" ring
  prints "${ring[@]}"
  expect 0 "${as_nobody[@]}" "$run" -n 3 "./${window_test##*/}"
}

# $1 is "launcher" or "pes". Memory without a name ends with its last process.
kill_and_look='
  mount -t tmpfs none /dev/shm
  "${@:2}" >log 2>&1 &
  launcher=$!
  lingering() { [[ $(grep -cs ^lingering log) == 3 ]]; }
  await lingering
  pes=$(sed -n "s/^lingering //p" log) && rm log
  { kill -KILL ${!1}; wait $launcher || true; } 2>/dev/null
  await is_gone $pes
  no_sockets() { ! grep -q gshmem /proc/net/unix; }
  await no_sockets
  find /dev/shm . -mindepth 1
  tail -n +2 /proc/sysvipc/shm'
export -f is_gone

test_killing_the_launcher_or_all_pes_leaves_nothing() {
  local victims
  in_sandbox true
  for victims in launcher pes; do
    expect 0 in_sandbox "$kill_and_look" $victims "$on_route" mixed "$run" 3 "$pe" linger
    prints ""
  done
}

run_tests
