#!/usr/bin/env bash
# start.sh GSHMEM_RUN GSHMEM_INFO: the order in which GSHMEM_NETWORK=auto tries the networks, and
# what it does when one fails.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
run=$1 info=$2
export GSHMEM_DISABLE_IPC=1 FI_PROVIDER=tcp,ofi_rxm FI_TCP_IFACE=lo

# The machine's own NICs would come before tcp.
without_rdma() { ! compgen -G '/sys/class/infiniband/*' >/dev/null || skip "the machine has RDMA"; }

with_shim() {
  TEST_OFI_SHIM=$1 FI_PROVIDER=$1,$FI_PROVIDER FI_PROVIDER_PATH=$GSHMEM_PLUGIN_DIR/ofi-shim "${@:2}"
}

test_auto_ends_at_tcp_without_a_word() {
  without_rdma
  expect 0 "$run" -n 2 "$info"
  says "^  PE 0 to PE 1 by ofi \(tcp on lo\)"
  says 0 "the network is"
}

test_auto_starts_with_the_fabric() {
  for provider in cxi efa; do
    expect 0 with_shim $provider "$run" -n 2 "$info"
    says "^  PE 0 to PE 1 by ofi \($provider on ${provider}[0-2]\)"
  done
}

test_auto_goes_on_after_a_device_that_cannot_be_opened_and_says_so_once() {
  without_rdma
  TEST_OFI_QUIRK=closed expect 0 with_shim cxi "$run" -n 3 "$info"
  says "^  PE 0 to PEs 1-2 by ofi \(tcp on lo\)"
  says 1 "the network is ofi \(tcp on lo\). With ofi, PE 0: cxi on cxi. cannot open its domain"
}

test_a_named_provider_that_fails_its_probe_ends_the_start() {
  TEST_OFI_QUIRK=deaf GSHMEM_NETWORK=ofi GSHMEM_OFI_PROVIDER=efa GSHMEM_OFI_TIMEOUT=100ms \
    expect 1 with_shim efa "$run" -n 2 "$info"
  says "finds none. With ofi, PE 0: efa on efa. got no probe from PE 1 in 0.1 s"
}

test_a_fabric_that_only_some_pes_have_is_passed_over() {
  # shellcheck disable=SC2016 # the PE's shell expands it
  GSHMEM_NETWORK=ofi expect 0 with_shim cxi "$run" -n 2 \
    sh -c '[ "$GSHMEM_RUN_RANK" = 0 ] || export TEST_OFI_SHIM=efa FI_PROVIDER=efa,tcp,ofi_rxm
           exec "$1"' pe "$info"
  says "^  PE 0 to PE 1 by ofi \(tcp on lo\)"
  says 1 "the network is .*libfabric has cxi on PE 0 and efa on PE 1"
}

test_a_wrong_device_is_an_error_and_no_reason_to_go_on() {
  GSHMEM_NETWORK=ofi GSHMEM_OFI_DEVICE=absent0 expect 1 "$run" -n 2 "$info"
  says "GSHMEM_OFI_DEVICE names none of libfabric's devices: tcp on lo$"
}

run_tests
