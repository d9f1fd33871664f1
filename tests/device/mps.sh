#!/usr/bin/env bash
# mps.sh start|stop: the private NVIDIA Multi-Process Service of the GPU tests, in the folder
# CUDA_MPS_PIPE_DIRECTORY. Without it, PEs that share a GPU are time-sliced, and every wait for a
# peer's kernel or for the network's costs milliseconds.
set -euo pipefail
export CUDA_MPS_LOG_DIRECTORY=${CUDA_MPS_PIPE_DIRECTORY:?}

# An interrupted run leaves its service behind, so a start stops too.
if [[ -e $CUDA_MPS_PIPE_DIRECTORY/control ]]; then
  echo quit | timeout 20 nvidia-cuda-mps-control || true
fi
rm -rf "$CUDA_MPS_PIPE_DIRECTORY"
[[ $1 == start ]] || exit 0
# The service would pass a share on to every client, which then could not ask for more.
unset CUDA_MPS_ACTIVE_THREAD_PERCENTAGE
mkdir -m 700 "$CUDA_MPS_PIPE_DIRECTORY"
nvidia-cuda-mps-control -d </dev/null >/dev/null 2>&1
