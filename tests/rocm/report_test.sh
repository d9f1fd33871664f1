#!/usr/bin/env bash
# report_test.sh LAUNCHER: scripts/report on a node of two GPUs, whose build and programs are
# scripts that fail, hang and print names.
set -euo pipefail
work=$(mktemp -d) && trap 'rm -r "$work"' EXIT
cp -r "$(dirname "$0")/../../scripts" "$work"
cd "$work"
mkdir -p tools build-report/bin
ln -s "$1" build-report/bin/gshmem-run

program() { printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }
# shellcheck disable=SC2016 # the programs expand them
{
  program tools/cmake '[ "$1" != --build ] || { echo "error in $HOME/file on $(uname -n)"; exit 2; }'
  program tools/ctest 'echo "tests passed with GSHMEM_GPU=${GSHMEM_GPU:-}"'
  program build-report/bin/gshmem-info 'printf "  GPU %s\n" 0 1'
  program build-report/bin/gshmem-bench '[ -z "$1" ] || exec sleep 1000; echo "figures of the host"'
}

fail() { cat report && echo "FAILED: $*" && exit 1; }
expect() { grep -q -- "$1" report || fail "the report lacks: $1"; }
report() { env PATH="$work/tools:$PATH" HOME="$work/a.home" "$@" scripts/report --minutes 0.1 report; }

! report ACCESS_TOKEN=hidden-value HSA_XNACK=1 || fail "the exit status hides the failures"
expect '^Build: FAILED: exit status 2'
expect '^error in ~/file on HOST$'
expect '^Tests with a GPU for each PE: ok'
expect 'tests passed with GSHMEM_GPU=local-rank'
expect '^Benchmarks of kernels and streams on 2 PEs: FAILED: stopped after'
expect '^figures of the host$'
expect '^HSA_XNACK=1$'
! grep -e hidden-value -e a.home report || fail "the report holds what is private"

program build-report/bin/gshmem-info 'echo "  none"'
! report || fail "the exit status hides that there is no GPU"
expect 'FAILED: gshmem finds no AMD GPU'
