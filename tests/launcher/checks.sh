# shellcheck shell=bash
# For tests of whole commands. A script defines functions named test_* and calls run_tests. Each
# runs in a subshell, in an empty folder that is also its TMPDIR. TEST_FILTER picks some by name.
set -uo pipefail
export LC_ALL=C

# Makes the whole test report a skip, unless it fails: see harness/run_test.sh.
record_skip() { echo "$*" >>"${TEST_SKIPS:-/dev/null}"; }

skip() {
  echo "skip: $*"
  exit 77
}

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# expect STATUS COMMAND...: runs it, and keeps both of its streams in $output. STATUS is a pattern.
expect() {
  local wanted=$1 status=0
  shift
  output=$("$@" 2>&1) || status=$?
  # shellcheck disable=SC2053 # a pattern
  [[ $status == $wanted ]] || fail "$*" "ended with status $status, not $wanted:" "$output"
}

# says [COUNT] REGEX: that many lines of $output match, or else at least one.
says() {
  local count wanted="[1-9]*"
  count=$(grep -Ec -- "${!#}" <<<"$output") || true
  (($# == 1)) || wanted=$1
  # shellcheck disable=SC2053 # a pattern
  [[ $count == $wanted ]] || fail "$count lines match '${!#}' in:" "$output"
}

# prints LINE...: these are the lines of $output, in any order.
prints() {
  [[ $(sort <<<"$output") == "$(printf '%s\n' "$@" | sort)" ]] ||
    fail "expected:" "$@" "but got:" "$output"
}

# await COMMAND...: until it succeeds. Exported for the PEs.
await() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "still false after a minute: $*"
    sleep 0.01
  done
}
export -f await fail

# A zombie counts as gone: a container's first process may never reap it.
is_gone() {
  local pid
  for pid; do ! grep -qs '^State:.[^ZX]' "/proc/$pid/status" || return 1; done
}

run_tests() {
  local name folder ran=0 failed=0
  for name in $(compgen -A function test_); do
    [[ $name == *"${TEST_FILTER:-}"* ]] || continue
    folder=$(mktemp -d) || exit
    (cd "$folder" && TMPDIR=$folder "$name")
    case $? in
      0) echo "ok: $name" && ran=1 ;;
      77) echo "skipped: $name" && record_skip "$name" ;;
      *) echo "FAILED: $name" && failed=1 ;;
    esac
    rm -rf "$folder"
  done
  return $((failed ? 1 : ran ? 0 : 77))
}
