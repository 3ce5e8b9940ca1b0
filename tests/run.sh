#!/bin/bash
# usage: run.sh STAGE TEST...   Runs cmocka programs and bats files, and totals their results.
# Most tests mainly wait, so JOBS of them run in parallel. Then the guest files, and the files
# that say "# Runs alone" near the top, run one at a time, because they need free CPUs.
# PHASE=parallel or PHASE=alone runs only that half.
set -uo pipefail
stage=$1
shift
: "${JOBS:=$(($(nproc) * 3))}" "${PHASE:=both}"
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

run_one() {
    if [[ $1 == */guest/*.bats ]]; then
        "$(dirname "$0")/rig/guest.sh" "$stage" bats --tap --print-output-on-failure "$1"
    elif [[ $1 == */install/*.bats ]]; then
        bats --tap --print-output-on-failure "$1"
    elif [[ $1 == *.bats ]]; then
        "$(dirname "$0")/rig/run.sh" "$stage" bats --tap --print-output-on-failure "$1"
    else
        CMOCKA_MESSAGE_OUTPUT=TAP "$1"
    fi
}

run_and_show() {
    local log started=$SECONDS
    log=$(mktemp -p "$results")
    # A crash or a leak fails a program whose tests all said ok.
    if ! run_one "$1" </dev/null >"$log" 2>&1 && ! grep -q '^not ok' "$log"; then
        echo "not ok - $1 ended abnormally" >>"$log"
    fi
    flock "$results" cat <(echo "# $1, in $((SECONDS - started)) s") "$log"
}

runs_alone() {
    [[ $1 == */guest/*.bats ]] || { [[ $1 == *.bats ]] && head "$1" | grep -q '^# Runs alone'; }
}

if [[ $PHASE != alone ]]; then
    for test; do
        runs_alone "$test" && continue
        while (($(jobs -rp | wc -l) >= JOBS)); do wait -n; done
        run_and_show "$test" &
    done
    wait
fi
if [[ $PHASE != parallel ]]; then
    for test; do
        if runs_alone "$test"; then run_and_show "$test"; fi
    done
fi

skipped=$(cat "$results"/* | grep -ciE '^(not )?ok .*# skip')
passed=$(cat "$results"/* | grep '^ok ' | grep -civ '# skip')
failed=$(cat "$results"/* | grep '^not ok' | grep -civ '# skip')
((skipped == 0)) || echo "# $skipped skipped"
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
