#!/usr/bin/env bats
# What commit 989f451 wrote still opens whole, and each JSON key that it printed is still printed.
# shellcheck disable=SC2154 # $job is from outputs.bash
load common
load ../released/outputs

RELEASED=$BATS_TEST_DIRNAME/../released

setup_file() {
    cluster_start ours cryo varied
}

teardown_file() {
    cluster_stop_all
}

# Succeeds if the JSON on stdin has each value of FILE at the same path. Prints the paths that differ.
holds_values_of() {
    jq -e --slurpfile old "$1" '. as $new | [$old[0] | paths(scalars or . == null or . == false) as $path |
        select(getpath($path) != ($new | getpath($path))) | $path] | debug | length == 0'
}

@test "every option of the release is accepted, and every JSON key that it printed is still printed" {
    start_stuck_job
    all_keys >keys.txt
    run grep -vxFf keys.txt "$RELEASED/keys.txt"
    [ "$status" = 1 ]
}

@test "a cryo.json with every setting of the release gives the same settings in force" {
    cryoctl settings "$RELEASED/cryo.json" | holds_values_of "$RELEASED/settings-in-force.json"
}

@test "a report of the release opens whole" {
    cryoctl report --json "$RELEASED/report.json" | holds_values_of "$RELEASED/report.json"
}

@test "a trace of the release replays to the same verdicts" {
    jq 'del(.messages[].text, .verdicts[].doubt)' "$RELEASED/replayed.json" >expected.json
    run -1 cryoctl replay --json "$RELEASED/job.trace"
    holds_values_of expected.json <<<"$output"
}
