#!/usr/bin/env bash
# run_test.sh COMMAND...: what CTest runs each test through.
#
# A case that this machine cannot run adds a line to the file TEST_SKIPS. The other cases go on, and
# if they all pass, the test as a whole reports a skip.
set -u
TEST_SKIPS=$(mktemp) || exit
export TEST_SKIPS
trap 'rm -f "$TEST_SKIPS"' EXIT

# Tests that stop a process need a process group of their own: when a group with a stopped member is
# orphaned, the kernel hangs up on all of it. Interrupts must then be passed on.
set -m
"$@" </dev/null &
group=$!
set +m
trap 'kill -TERM -- -$group; exit 1' HUP INT TERM
wait $group || exit

if [[ -s $TEST_SKIPS ]]; then
  sort -u "$TEST_SKIPS" | sed 's/^/skipped: /'
  exit 77
fi
