#!/usr/bin/env bash
set -euo pipefail
usage='usage: tests/isa/check.sh COMPILER TARGET FILE...
Compiles the kernels of each file for a gfx or sm_ target, and checks their machine code:
- A kernel named light_* takes at most 64 registers on AMD, and 40 on NVIDIA.
- Any other can have 1,024 threads in a block: it takes at most 128 on CDNA, 192 on RDNA and 64 on
  NVIDIA.
- On AMD, each write-back of the L2 cache is awaited, and a quiet or a barrier makes only one.
- On AMD, what is known to be global memory is not reached by flat_ instructions.
The exit status is 77 if the compiler is missing, does not know the target, or is a clang before 19.'
(($# >= 3)) || { echo "$usage" >&2 && exit 2; }
compiler=$1 target=$2
here=$(dirname "$0")
flags=(-std=c++17 -O3 -I"$here/../../include/c" -I"$here/../../include/cpp")
output=$(mktemp)
trap 'rm -f "$output"' EXIT

if [[ $target == gfx* ]]; then
  [[ $target == gfx9* ]] && limit=128 || limit=192
  rules=(-v light_limit=64 -v limit_of_any="$limit" -f "$here/amd.awk")
  compile() {
    "$compiler" --offload-arch="$target" --cuda-device-only -S -o "$output" "${flags[@]}" \
      -Wall -Wextra -Werror -Wno-unused-command-line-argument -x hip "$1"
  }
else
  rules=(-v light_limit=40 -v limit_of_any=64 -f "$here/nvidia.awk")
  compile() {
    "$compiler" -arch="$target" -cubin -Xptxas -v -o /dev/null "${flags[@]}" -x cu "$1" \
      2>"$output" || { cat "$output" >&2 && return 1; }
  }
fi

if ! reason=$(compile /dev/null 2>&1); then
  echo "skip: $compiler cannot build for $target: ${reason%%$'\n'*}"
  exit 77
fi
if [[ $(<"$output") =~ clang\ version\ ([0-9]+) ]] && ((BASH_REMATCH[1] < 19)); then
  echo "skip: the limits are those of clang 19 and later, and $compiler is ${BASH_REMATCH[0]}"
  exit 77
fi
status=0
for file in "${@:3}"; do
  compile "$file"
  awk -v target="$target" "${rules[@]}" "$output" || status=1
done
exit $status
