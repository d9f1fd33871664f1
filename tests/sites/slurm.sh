#!/usr/bin/env bash
# slurm.sh PE OPEN_MPI_5_LIBRARIES: srun with each of its MPI types, in a private cluster of two
# nodes on this host.
# shellcheck disable=SC2016 # the PEs expand these variables
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
pe=$1 open_mpi_5=$2
type slurmctld slurmd srun munged &>/dev/null || skip "needs Slurm and MUNGE"
grep -q '^ *0 *0 *4294967295$' /proc/self/uid_map || skip "slurmd needs root"

cluster=$(mktemp -d) daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$cluster"' EXIT
chmod 755 "$cluster"
export SLURM_CONF=$cluster/slurm.conf GSHMEM_LOG=info
export GSHMEM_NETWORK=testwire GSHMEM_TEST_WIRE=two-sided
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$cluster/munge
StateSaveLocation=$cluster/state
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/%n.pid
SlurmdSpoolDir=$cluster/%n
TmpFS=$cluster/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=6821 CPUs=4
NodeName=n2 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=6822 CPUs=4
PartitionName=all Nodes=ALL Default=YES
END

daemon() {
  "$@" &>>"$cluster/log" &
  daemons+=($!)
}
is_idle() { [[ $(sinfo -h -t idle -o %D 2>/dev/null) == 2 ]]; }

(umask 77 && head -c 128 /dev/urandom >"$cluster/key")
daemon munged --foreground --force "--key-file=$cluster/key" "--socket=$cluster/munge" \
  "--pid-file=$cluster/munged.pid" "--seed-file=$cluster/seed"
await test -S "$cluster/munge"
daemon slurmctld -D
for node in n1 n2; do daemon slurmd -D -N $node; done
await is_idle

# starts MPI_TYPE NODES PES BOOTSTRAP: two jobs, one after the other.
starts() {
  HOME=$PWD expect 0 timeout 100 srun "--mpi=$1" -N "$2" -n "$3" \
    sh -c 'GSHMEM_HOST_ID=$SLURM_NODEID exec "$0" ring ring' "$pe"
  says $((2 * $3)) "^PE . of $3 got"
  says $((2 * $3)) "joined a job of $3 PEs, $(($3 / $2)) on this node; bootstrap: $4$"
}

# starts_with MPI_TYPE BOOTSTRAP
starts_with() {
  starts "$1" 1 3 "$2"
  starts "$1" 2 4 "$2"
}

test_plain_srun() { starts_with none rendezvous; }
test_cray_shasta_without_crays_library() { starts_with cray_shasta rendezvous; }
test_pmi2() { starts_with pmi2 pmi; }
test_pmix() { starts_with pmix pmix; }

test_pmix_starts_an_mpi_as_the_network() {
  export GSHMEM_NETWORK=mpi OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp
  starts pmix 2 4 pmix
  [[ -d $open_mpi_5 ]] || skip "needs Open MPI 5"
  LD_LIBRARY_PATH=$open_mpi_5 starts pmix 2 4 pmix
}

test_one_task() {
  local type
  for type in none cray_shasta pmi2; do starts $type 1 1 none; done
}

run_tests
