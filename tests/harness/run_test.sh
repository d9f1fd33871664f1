#!/usr/bin/env bash
# run_test.sh COMMAND...: what CTest runs each test through.
set -u

# Tests that stop a process need a process group of their own: when a group with a stopped member is
# orphaned, the kernel hangs up on all of it. Interrupts must then be passed on.
set -m
"$@" </dev/null &
group=$!
set +m
trap 'kill -TERM -- -$group; exit 1' HUP INT TERM
wait $group
