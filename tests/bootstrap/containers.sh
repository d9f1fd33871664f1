#!/usr/bin/env bash
# containers.sh GSHMEM_RUN PE GSHMEM_INFO WINDOW_TEST: a container for each PE, in one network
# namespace.
# shellcheck disable=SC2016 # the PEs expand these variables
run=$1 pe=$2 info=$3 window_test=$4
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
export GSHMEM_GPU_DRIVER=test

own_boot_id=(unshare --mount sh -c 'echo "boot $GSHMEM_RUN_RANK" >boot.$GSHMEM_RUN_RANK &&
  mount --bind boot.$GSHMEM_RUN_RANK /proc/sys/kernel/random/boot_id && exec "$@"' pe)
own_pids=(unshare --pid --fork --mount-proc)

# No network can be had in there, whatever is installed.
if [[ ! ${TEST_IS_ISOLATED:-} ]]; then
  TEST_IS_ISOLATED=1 exec "$(dirname "$0")/without_network.sh" "$0" "$@"
fi

launch() {
  "${@:1:$#-2}" true 2>/dev/null || skip "needs the right to make mount and PID namespaces"
  expect 0 "$run" -n 3 "$@"
}

test_pes_with_a_boot_id_each_are_one_node() {
  GSHMEM_RUN_RANK=0 launch "${own_boot_id[@]}" env "$info"
  says "^  PE 0 to PEs 1-2 by load/store: it is on this node$"
}

test_pes_with_a_boot_id_each_share_windows() {
  GSHMEM_RUN_RANK=0 launch "${own_boot_id[@]}" env "$window_test"
}

# The test driver, like CUDA, cannot share memory between PID namespaces.
test_pes_with_a_pid_namespace_each_use_their_gpus() {
  launch "${own_pids[@]}" "$pe" gpu-ring
  says 3 "^PE (0 of 3 got 2|1 of 3 got 0|2 of 3 got 1)$"
  says 1 "warning: .*GPU traffic goes through the network"
}

run_tests
