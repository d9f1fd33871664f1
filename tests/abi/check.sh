#!/usr/bin/env bash
# check.sh PART...: fails if these parts' ABI, as describe.sh finds it, breaks that in BASELINE.
# shellcheck source=tests/launcher/checks.sh
source "$(dirname "$0")/../launcher/checks.sh"
here=$(dirname "$0")

for tool in abidw abidiff gcc g++; do command -v $tool >/dev/null || skip "no $tool"; done
[[ $(gcc -dumpmachine) == x86_64-* ]] || skip "the baseline is for x86-64"
now=$(mktemp -d)
trap 'rm -rf "$now"' EXIT
"$here/describe.sh" "$now" "$@" || fail "could not describe the ABI"

broken=0
# report TITLE LINES
report() {
  [[ -n $2 ]] || return 0
  printf '%s\n' "$part: $1:" "$2"
  broken=1
}

revision_in() { sed -n 's/^layout_revision = //p' "$1"; }

for part; do
  old=${BASELINE:?}/$part new=$now/$part
  [[ -s $old.txt ]] || fail "$old.txt is missing"
  report "removed or changed" "$(comm -23 "$old.txt" "$new.txt" | grep -v '^layout_revision =')"
  if [[ $part == layouts ]]; then
    # The revision lets a released library refuse a kernel that may use the addition.
    (($(revision_in "$new.txt") > $(revision_in "$old.txt"))) ||
      report "added without raising layout_revision" "$(comm -13 "$old.txt" "$new.txt")"
  else
    report "added to a released version node" "$(awk '
      split($1, symbol, "@") != 2 { next }
      NR == FNR { known[$1]; released[symbol[2]]; next }
      symbol[2] in released && !($1 in known) { print $1 }' "$old.txt" "$new.txt")"
  fi
  if [[ -e $new.abi ]] && ! changes=$(abidiff --no-default-suppression --no-added-syms \
    --suppressions "$here/growth.suppress" "$old.abi" "$new.abi" 2>&1); then
    report "libabigail finds" "${changes:-an error}"
  fi
done
((!broken)) || fail "The ABI is broken. docs/abi.md says how to change it safely."
