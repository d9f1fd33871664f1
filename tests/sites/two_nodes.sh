#!/usr/bin/env bash
# two_nodes.sh FAMILY LAUNCHER PE MPI_PE: the network mpi between two network namespaces.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
family=$1 launcher=$2 pe=$3 mpi_pe=$4 on_route=$(realpath "$(dirname "$0")")/../routes/on_route.sh
# Open MPI 5 has other names for what on_route.sh sets.
export PRTE_MCA_plm_ssh_agent=$on_route PRTE_MCA_plm_ssh_no_tree_spawn=1
export PRTE_MCA_prte_if_include=10.77.0.0/24

launch() { timeout 100 "$on_route" "$family" "$launcher" "$@"; }

test_a_program_without_mpi_gets_that_of_the_launcher() {
  GSHMEM_LOG=info expect 0 launch 4 "$pe" ring ring
  says 8 "^PE . of 4 got"
  says 8 "joined a job of 4 PEs, 2 on this node"
}

test_a_program_with_mpi_uses_its_own() {
  expect 0 launch 4 "$mpi_pe" start-mpi-threads ring count end-mpi
  says 4 "^PE . of 4 got"
  says 4 "^MPI has 4$"
}

run_tests
