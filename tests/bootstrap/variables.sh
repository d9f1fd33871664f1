#!/usr/bin/env bash
# variables.sh PE CRAY_PMI_FOLDER: launchers that offer no exchange, played from their variables.
pe=$1 cray=$2 here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/launcher/checks.sh
source "$here/../launcher/checks.sh"
export GSHMEM_NETWORK=testwire GSHMEM_TEST_WIRE=two-sided GSHMEM_LOG=info

# Whatever listens on TCP does so in a network namespace of the test's own.
if [[ ! ${TEST_IS_ISOLATED:-} ]]; then
  TEST_IS_ISOLATED=1 exec "$here/without_network.sh" "$0" "$@"
fi

# The variables of rank $1 of $2 on $3 hosts.
srun() {
  echo "SLURM_JOB_ID=7 SLURM_STEP_ID=${step:-0} SLURM_PROCID=$1 SLURM_STEP_NUM_TASKS=$2" \
    "SLURM_STEP_NUM_NODES=$3 SLURM_STEP_NODELIST=192.0.2.[1-2,9],other"
}
cray_shasta() { echo "$(srun "$@") PALS_APID=7.0 PALS_RANKID=$1"; }
pals() { echo "PALS_APID=6f1c PALS_RANKID=$1 PALS_LOCAL_SIZE=$(($2 / $3))"; }
pals_with_size() { echo "$(pals "$@") PMI_RANK=$1 PMI_SIZE=$2"; }
flux() { echo "FLUX_JOB_ID=f2 FLUX_TASK_RANK=$1 FLUX_JOB_SIZE=$2 FLUX_JOB_NNODES=$3"; }
torchrun() {
  echo "TORCHELASTIC_RUN_ID=none RANK=$1 WORLD_SIZE=$2 LOCAL_WORLD_SIZE=$(($2 / $3))" \
    "MASTER_ADDR=192.0.2.1 MASTER_PORT=29500"
}

# play LAUNCHER PES HOSTS COMMAND...: the last rank starts first. $ranks may name only some.
play() {
  local rank pids=() status=0 enter
  for rank in ${ranks:-$(seq $(($2 - 1)) -1 0)}; do
    enter=()
    ((rank < $2 / $3)) || enter=(nsenter "--net=/proc/$second_host/ns/net")
    # shellcheck disable=SC2046 # a list of words
    HOME=$PWD "${enter[@]}" env $("$1" "$rank" "$2" "$3") "${@:4}" &
    pids+=($!)
  done
  for rank in "${pids[@]}"; do wait "$rank" || status=$?; done
  return $status
}

# started PES BOOTSTRAP [JOBS]
started() {
  says $(($1 * ${3:-1})) "^PE [0-9] of $1 got"
  says $(($1 * ${3:-1})) "joined a job of $1 PEs, .*bootstrap: $2$"
}

has_left() { [[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/self/ns/net)" ]]; }

# The kernel reports a new link as running only after a moment.
cable_is_up() {
  [[ $(ip link show cable) == *"state UP"* && $(nsenter -n -t "$second_host" ip link show cable) == *"state UP"* ]]
}

# The test wire stays within a network namespace, so most such jobs end where they would need it.
add_second_host() {
  unshare --net sleep 600 &
  second_host=$!
  trap 'ip link delete cable; kill $second_host' EXIT
  await has_left $second_host
  # shellcheck disable=SC2016 # the inner shell expands it
  local bring_up='ip address add $0/24 dev cable && ip link set cable up && ip link set lo up'
  if ! { ip link add name cable type veth peer name cable netns $second_host &&
    sh -c "$bring_up" 192.0.2.1 && nsenter -n -t $second_host sh -c "$bring_up" 192.0.2.2; }; then
    skip "needs ip(8) and veth pairs"
  fi
  await cable_is_up
  export GSHMEM_NETWORK=absent
}

have_met() { says "$1" "^GSHMEM_ERR_UNSUPPORTED: .*the job needs a network"; }

test_one_host_needs_no_file_and_no_port() {
  local launcher
  for launcher in srun torchrun flux; do
    GSHMEM_RENDEZVOUS_DIR=/absent expect 0 play $launcher 3 1 "$pe" ring ring
    started 3 rendezvous 2
  done
}

test_a_launch_of_one_runs_alone() {
  local launcher
  for launcher in srun cray_shasta pals_with_size torchrun flux; do
    expect 0 play $launcher 1 1 "$pe" ring
    started 1 none
  done
}

test_a_child_of_a_pe_runs_alone() {
  expect 0 play torchrun 2 1 "$pe" ring child
  says 2 "^PE 0 of 1 got 0"
}

two_steps() {
  step=1 play srun 2 1 "$pe" ring &
  step=2 play srun 3 1 "$pe" ring && wait $!
}

test_two_steps_do_not_meet() {
  expect 0 two_steps
  started 2 rendezvous
  started 3 rendezvous
}

test_torchrun_counts_before_the_launcher_that_started_it() {
  expect 0 play torchrun 2 1 env PMIX_RANK=0 PMIX_NAMESPACE=outer "$pe" ring
  started 2 rendezvous
}

test_hosts_meet_through_a_private_file_that_does_not_stay() {
  add_second_host
  local launcher
  for launcher in srun torchrun; do
    expect 0 play $launcher 4 2 "$pe" try try
    have_met 8
  done
  expect 0 ls -A
  prints ""
}

test_a_job_runs_between_hosts_over_tcp() {
  [[ -e $(ldd "$pe" | awk '/libgshmem.so/ { print $3 }' | xargs dirname)/gshmem/gshmem-ofi.so ]] ||
    skip "needs the ofi plugin"
  add_second_host
  GSHMEM_NETWORK=ofi GSHMEM_OFI_TIMEOUT=60 expect 0 play srun 4 2 "$pe" ring
  started 4 rendezvous
}

has_file() { compgen -G '.gshmem-*[0-9]' | grep -qv '[.].*[.]'; }

test_the_file_of_a_killed_job_does_no_harm() {
  add_second_host
  # shellcheck disable=SC2046 # a list of words
  HOME=$PWD env $(torchrun 0 2 2) "$pe" try &
  await has_file
  { kill -KILL $! && wait $!; } 2>/dev/null
  expect 0 stat -c %a .gshmem-*
  prints 600
  expect 0 play torchrun 2 2 "$pe" try
  have_met 2
}

test_with_a_secret_hosts_need_no_shared_folder() {
  add_second_host
  local launcher
  export GSHMEM_RENDEZVOUS_DIR=/absent
  for launcher in srun torchrun; do
    GSHMEM_RUN_SECRET=$(printf %064d 42) expect 0 play $launcher 4 2 "$pe" try
    have_met 4
  done
  GSHMEM_RUN_SECRET=short expect 0 play srun 2 2 "$pe" try
  says 2 "^GSHMEM_ERR_BOOTSTRAP: .*GSHMEM_RUN_SECRET must be 64 hexadecimal digits"
}

with_an_intruder() {
  ranks=0 play torchrun 2 2 "$pe" try &
  GSHMEM_INIT_TIMEOUT=200ms GSHMEM_RUN_SECRET=$(printf %064d 43) ranks=1 play torchrun 2 2 "$pe" try
  ranks=1 play torchrun 2 2 "$pe" try && wait $!
}

test_a_caller_with_another_secret_finds_no_job() {
  add_second_host
  GSHMEM_RUN_SECRET=$(printf %064d 42) expect 0 with_an_intruder
  says 1 "^GSHMEM_ERR_TIMEOUT: .*PE 0 was not found at .*the same GSHMEM_RUN_SECRET"
  have_met 2
}

test_a_folder_that_is_not_shared_is_named() {
  add_second_host
  GSHMEM_INIT_TIMEOUT=200ms GSHMEM_RENDEZVOUS_DIR=/absent expect 0 play srun 2 2 "$pe" try
  says 1 "^GSHMEM_ERR_BOOTSTRAP: .*cannot write /absent/.gshmem-.*set GSHMEM_RENDEZVOUS_DIR"
  says 1 "^GSHMEM_ERR_TIMEOUT: .*PE 0 was not found through /absent/.*or GSHMEM_RUN_SECRET"
}

with_cray_pmi() { TEST_PMI_SIZE=$1 play "$2" "$3" 1 env LD_LIBRARY_PATH="$cray" "$pe" "${@:4}"; }

test_crays_launchers_start_through_its_pmi_library() {
  local launcher
  for launcher in cray_shasta pals pals_with_size; do
    expect 0 with_cray_pmi 3 $launcher 3 ring ring-at-exit
    started 3 pmi2 2
    expect 0 rm fence.{1,2}.{0,1,2} finalized.{0,1,2} gshmem-{1,2}-{0,1,2}-0
    expect 0 ls
    prints ""
  done
}

test_a_pmi_library_that_does_not_know_the_launch_is_passed_over() {
  expect 0 with_cray_pmi 1 cray_shasta 2 ring
  started 2 rendezvous
}

test_a_failing_pmi_library_is_named_and_can_be_avoided() {
  expect 0 with_cray_pmi 0 cray_shasta 2 try try
  says 4 "^GSHMEM_ERR_BOOTSTRAP: .*PMI2_Init of libpmi2.so.0 returned 14; GSHMEM_BOOTSTRAP=rendezvous"
  GSHMEM_BOOTSTRAP=rendezvous expect 0 with_cray_pmi 0 cray_shasta 2 ring
  started 2 rendezvous
}

test_a_missing_pe_ends_the_wait() {
  export GSHMEM_INIT_TIMEOUT=200ms
  ranks=0 expect 0 with_cray_pmi 2 pals 2 try
  says "^GSHMEM_ERR_TIMEOUT: .*not every PE reached gshmem_init"
  ranks=0 expect 0 play srun 3 1 "$pe" try
  says "^GSHMEM_ERR_TIMEOUT: .*PEs 1-2 did not reach gshmem_init.*SLURM_PROCID is set.*=none"
}

run_tests
