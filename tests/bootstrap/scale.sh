#!/usr/bin/env bash
# scale.sh COUNTING_LAUNCHER PE: what a start-up costs its launcher.
# shellcheck disable=SC2016 # the PEs expand these variables
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
launcher=$1 pe=$2 here=$(realpath "$(dirname "$0")")
export GSHMEM_NETWORK=testwire GSHMEM_TEST_WIRE=two-sided

# Each link of the tree is read from both ends.
test_a_pe_puts_once_and_the_job_gets_twice_for_each() {
  local pes per_node
  for pes in 2:2 7:3 32:4; do
    per_node=${pes#*:} pes=${pes%:*}
    expect 0 "$launcher" "$pes" sh -c 'GSHMEM_HOST_ID=$((PMI_RANK / $1)) exec "$0" ring' \
      "$pe" "$per_node"
    says "$pes" "^PE [0-9]+ of $pes got"
    says "^barriers 1, puts $pes of at most 256 bytes, gets $((2 * (pes - 1)))$"
  done
}

test_an_error_costs_no_more() {
  expect 1 "$launcher" 5 sh -c '[ $PMI_RANK != 3 ] || export GSHMEM_HEAP_SIZE=-1G; exec "$0" ring' "$pe"
  says 5 "^GSHMEM_ERR_SETTING: .*PE 3: .*GSHMEM_HEAP_SIZE"
  says "^barriers 1, puts 5 of at most 256 bytes, gets 8$"
}

# Two PEs in different network namespaces, neither of which has an interface.
test_the_launcher_carries_all_where_no_socket_reaches() {
  local isolate=("$here/without_network.sh")
  "${isolate[@]}" true >/dev/null || skip "needs the right to make a network namespace"
  expect 1 "$launcher" 2 "${isolate[@]}" sh -c 'GSHMEM_HEAP_SIZE=$((PMI_RANK + 1))G exec "$0" ring' "$pe"
  says 2 "^GSHMEM_ERR_MISMATCH: .*GSHMEM_HEAP_SIZE is"
  says 0 "^barriers 1,"
}

run_tests
