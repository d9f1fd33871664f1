#!/usr/bin/env bash
# keywords.sh FC FLAG...: the compiler refuses each call of keywords.f90 without its keyword,
# and an expression as the source of a non-blocking collective.
set -euo pipefail
control=$(dirname "$0")/keywords.f90
scratch=$(mktemp -d "$PWD/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

"$@" -std=f2018 -fsyntax-only "$control"

sed -E '/_nb/s/source=n/& + 1/' "$control" >"$scratch/temporary.f90"
if "$@" -std=f2018 -fsyntax-only "$scratch/temporary.f90" 2>/dev/null; then
  echo "a non-blocking collective takes an expression" && exit 1
fi

sed -E 's/, [a-z]+=/, /' "$control" >"$scratch/bare.f90"
if "$@" -std=f2018 -fsyntax-only "$scratch/bare.f90" 2>"$scratch/errors"; then
  echo "every call compiles without its keyword" && exit 1
fi
status=0
while IFS=: read -r line call; do
  grep -q "bare.f90:$line:" "$scratch/errors" || { echo "this compiles:$call" && status=1; }
done < <(grep -n '^ *call ' "$scratch/bare.f90")
exit $status
