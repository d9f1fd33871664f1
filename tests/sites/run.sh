#!/usr/bin/env bash
# run.sh BUILD FOLDER: starts jobs under the launchers that sites have today. It installs that build
# in FOLDER, and beside it, with micromamba, conda-forge's Open MPI 5, MPICH 5 and MVAPICH 4.
set -euo pipefail
here=$(realpath "$(dirname "$0")") build=$(realpath "$1") folder=$(realpath -m "$2")
core=$folder/core failed=0
mkdir -p "$folder" && rm -rf "$core"
cmake --install "$build" --prefix "$core" >/dev/null
library=$(find "$core" -name libgshmem.so)

# compile SOURCE PROGRAM FLAG...
compile() {
  cc "$here/../$1" -o "$2" "-I$core/include" "$library" "-Wl,-rpath,${library%/*}" "${@:3}"
}

# check NAME COMMAND...: in a network namespace that leads nowhere.
check() {
  echo "== $1"
  local status=0
  "$here/../bootstrap/without_network.sh" "$here/with_address.sh" "${@:2}" || status=$?
  ((status == 0 || status == 77)) || { echo "FAILED: $1" && failed=1; }
}

# check_mpi FAMILY PACKAGE WRAPPER
check_mpi() {
  local mpi=$folder/${2%=*} flags
  local program=$folder/${2%=*}-$3
  [[ -d $mpi ]] || micromamba create -qy -p "$mpi" --override-channels -c conda-forge "$2"
  read -ra flags < <("$mpi/bin/$3" -show)
  if [[ $3 == mpicc_abi ]]; then
    rm -rf "$folder/plugin"
    cmake -S "$core/share/gshmem/plugin-source" -B "$folder/plugin" -DGSHMEM_PLUGIN=mpiabi \
      "-DGSHMEM_MPIABI_MPICC=$mpi/bin/$3" >/dev/null
    cmake --build "$folder/plugin" --target install >/dev/null
  fi
  compile bootstrap/mpi_pe.c "$program" "${flags[@]:1}" "-Wl,-rpath,$mpi/lib"
  compile openshmem/with_mpi.c "$program-shmem" "${flags[@]:1}" "-Wl,-rpath,$mpi/lib" \
    "-I$core/include/gshmem-openshmem" "${library%.so}-openshmem.so"
  check "$2, $3: OpenSHMEM" "$here/../routes/on_route.sh" "$1-local" "$mpi/bin/mpiexec" 2 "$program-shmem"
  check "$2, $3: start-up" "$here/../bootstrap/mpi.sh" "$1" "$mpi/bin/mpiexec" "$folder/pe" "$program"
  check "$2, $3: the network" "$here/../routes/mpi.sh" "$1" "$mpi/bin/mpiexec" "$folder/pe" "$program"
  check "$2, $3: two nodes" "$here/two_nodes.sh" "$1" "$mpi/bin/mpiexec" "$folder/pe" "$program"
}

compile bootstrap/pe.c "$folder/pe"
if command -v micromamba >/dev/null; then
  check_mpi openmpi openmpi=5 mpicc
  check_mpi mpich mpich=5 mpicc
  check_mpi mpich mpich=5 mpicc_abi
  check_mpi mpich mvapich=4 mpicc
else
  echo "skip: the MPIs need micromamba"
fi
check Slurm env "GSHMEM_PLUGIN_DIR=$build/test-plugins" "$here/slurm.sh" "$folder/pe" \
  "$folder/openmpi/lib"
exit $failed
