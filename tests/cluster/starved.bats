#!/usr/bin/env bats
# Slow jobs, on this machine's real cores.
# Runs alone.
# shellcheck disable=SC2016,SC2154

load common

CANCEL=(--cryo-stall=3s --cryo-on-stall=cancel)

setup_file() {
    cluster_start ours cryo real
}

setup() {
    cluster_use ours
}

teardown() {
    cancel_all_jobs
}

@test "a job whose core a neighbour takes is starved, is told by whom, and is not ended" {
    local id neighbour
    (($(sinfo -h -o %Y) > 1)) || skip 'this machine has one core'
    id=$(submit "sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status >cpus; $WORK compute 14" -c1 "${CANCEL[@]}")
    wait_until 30 test -s cpus
    neighbour=$(submit "taskset -c $(<cpus) $RIG/fakes/workload compute 7 $((8 * $(sinfo -h -o %Z)))" -c1)
    ends_as COMPLETED 1 "$id"
    contains "$(grep '^cryo: starved' "slurm-$id.out")" 'its cores are taken by process' \
        "(workload, user $(job_user), job $neighbour)" 'slow, not stuck'
    contains "$(<"slurm-$id.out")" 'cryo: no longer starved'
}

@test "a job with too many threads is told so, and is not ended" {
    local id
    id=$(submit "$WORK compute 10 12" -c1 "${CANCEL[@]}")
    ends_as COMPLETED 1 "$id"
    contains "$(grep '^cryo: starved' "slurm-$id.out")" 'it runs 12 busy threads on' 'use fewer threads'
}
