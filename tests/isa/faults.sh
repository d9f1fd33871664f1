#!/usr/bin/env bash
# faults.sh COMPILER TARGET: the check refuses each kernel of faulty.hip, for the right reason.
set -euo pipefail
here=$(dirname "$0")

expected=('light_but_deep: takes [0-9]* registers')
if [[ $2 == gfx* ]]; then expected+=('through_a_table: has a flat access'); fi
# RDNA 3 has no write-back.
if [[ $2 == gfx9* || $2 == gfx12* ]]; then
  expected+=('without_a_wait: does not await' 'quiet_in_every_wave: writes back more than once')
fi

status=0
report=$("$here/check.sh" "$1" "$2" "$here/faulty.hip") || status=$?
echo "$report"
((status != 77)) || exit 77
((status == 1)) || { echo "the check ended with status $status" && exit 1; }
for fault in "${expected[@]}"; do
  grep -q "$fault" <<<"$report" || { echo "the check missed \"$fault\"" && exit 1; }
done
