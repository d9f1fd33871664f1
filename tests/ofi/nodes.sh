#!/usr/bin/env bash
# nodes.sh MPIEXEC GSHMEM_INFO MPI_PE: ofi between two network namespaces, under Open MPI's launcher.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
launcher=$1 info=$2 mpi_pe=$3 on_route=$(realpath "$(dirname "$0")")/../routes/on_route.sh
"$on_route" openmpi "$launcher" 2 true || exit

# on_two_nodes SETUP COMMAND...: each PE first runs SETUP in its own namespace.
on_two_nodes() {
  "$on_route" openmpi "$launcher" 2 sh -c "$1"' && exec "$@"' pe \
    env FI_PROVIDER=tcp,ofi_rxm GSHMEM_OFI_TIMEOUT=5s "${@:2}"
}

test_an_interface_that_reaches_no_other_node_is_passed_over() {
  # shellcheck disable=SC2016 # the PE's shell expands it
  expect 0 on_two_nodes 'ip link add a0 type veth peer name a1 && ip link set a1 up &&
    ip address add "10.78.$OMPI_COMM_WORLD_RANK.1/24" dev a0 && ip link set a0 up' \
    GSHMEM_NETWORK=ofi "$info"
  says "^ +loads, and finds tcp on a0$"
  says "^  PE 0 to PE 1 by ofi \(tcp on eth0\)"
}

test_a_program_with_plain_mpi_init_spans_nodes() {
  expect 0 on_two_nodes true GSHMEM_NETWORK=auto GSHMEM_LOG=info "$mpi_pe" start-mpi try-world end-mpi
  says 2 "the network is ofi \(tcp on eth0\).*MPI_THREAD_MULTIPLE"
  says 2 "^GSHMEM_OK"
}

run_tests
