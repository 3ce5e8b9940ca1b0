#!/bin/bash
# usage: run.sh STAGE TEST...   Runs cmocka programs and bats files, and totals their results.
set -uo pipefail
stage=$1
shift
results=$(mktemp)
trap 'rm -f "$results"' EXIT

run_one() {
    if [[ $1 == */guest/*.bats ]]; then
        "$(dirname "$0")/rig/guest.sh" "$stage" bats --tap --print-output-on-failure "$1"
    elif [[ $1 == *.bats ]]; then
        "$(dirname "$0")/rig/run.sh" "$stage" bats --tap --print-output-on-failure "$1"
    else
        CMOCKA_MESSAGE_OUTPUT=TAP "$1"
    fi
}

for test; do
    echo "# $test"
    failed_before=$(grep -c '^not ok' "$results")
    # A crash or a leak fails a program whose tests all said ok.
    if ! run_one "$test" </dev/null 2>&1 | tee -a "$results" &&
        (($(grep -c '^not ok' "$results") == failed_before)); then
        echo "not ok - $test ended abnormally" | tee -a "$results"
    fi
done

skipped=$(grep -ciE '^(not )?ok .*# skip' "$results")
passed=$(grep '^ok ' "$results" | grep -civ '# skip')
failed=$(grep '^not ok' "$results" | grep -civ '# skip')
summary="$passed passed, $failed failed"
((skipped == 0)) || echo "# $skipped skipped"
echo "$summary"
((passed > 0 && failed == 0))
