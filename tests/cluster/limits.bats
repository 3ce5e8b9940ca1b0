#!/usr/bin/env bats
# A job that Slurm alone starts still starts: under a real slurmdbd's limits, and on busy, reserved or drained nodes.
# shellcheck disable=SC2154

load common

LASTING="$RIG/fakes/$CRYOSPARC --then sleep 300"

add_limits() {
    add_qos job-10 MaxTRESPerJob=cpu=10 &&
        add_qos node-9 MaxTRESPerNode=cpu=9 Flags=DenyOnLimit &&
        add_qos least-7 MinTRESPerJob=cpu=7 &&
        add_qos user-6 MaxTRESPerUser=cpu=6 &&
        add_qos account-6 MaxTRESPerAccount=cpu=6 &&
        add_qos group-9 GrpTRES=cpu=9 &&
        add_qos minutes-60 MaxTRESMinsPerJob=cpu=60 &&
        add_qos minutes-300 MaxTRESMinsPerJob=cpu=300 &&
        add_qos minutes-or-deny MaxTRESMinsPerJob=cpu=60 Flags=DenyOnLimit &&
        add_qos changing &&
        accounts add qos of-partition MaxTRESPerJob=cpu=6 &&
        accounts add qos by-default MaxTRESPerJob=cpu=7 &&
        add_account job-5 MaxTRESPerJob=cpu=5 &&
        add_account group-9 GrpTRES=cpu=9 &&
        add_account only-cpu Partition=cpu &&
        add_account capped-in-cpu &&
        accounts add user "$(job_user)" Account=capped-in-cpu Partition=cpu GrpTRES=cpu=12 &&
        add_child of-job-6 MaxTRESPerJob=cpu=6 &&
        add_child of-group-9 GrpTRES=cpu=9 &&
        add_account usual QOS=by-default DefaultQOS=by-default &&
        accounts modify user "$(job_user)" set DefaultAccount=usual
}

# add_child NAME SETTING   The account child-NAME, whose parent has the setting.
add_child() {
    accounts add account "parent-$1" "$2" && accounts add account "child-$1" Parent="parent-$1" &&
        accounts add user "$(job_user)" Account="child-$1"
}

# start_limited NAME stock|cryo CPUS   Ends when a lane of 2 CPUs and 2 GPUs gets that many.
start_limited() {
    local node
    cluster_create "$1" "$2" limited
    accounting_create
    cat >"$CLUSTER/cryo.json" <<'JSON'
{"partitions": {"cpu": {"cpu_jobs_to": "cpu-spread"}, "cpu-up": {"cpu_jobs_to": "cpu-down"}},
 "gpu_types": {"rtx2080ti": {"vram": "11G"}, "rtx3090": {"vram": "24G"}, "a6000": {"vram": "48G"}}}
JSON
    cluster_boot add_limits
    scontrol create reservation ReservationName=few Accounts=lab Nodes=r1 CoreCnt=3 StartTime=now Duration=600
    scontrol update 'NodeName=d[1-2]' State=DRAIN Reason=test
    scontrol reconfigure
    wait_until 30 held_lane_gets "$3" -c2 --gres=gpu:2
    for node in k1 k2; do wait_for_start "$(submit 'sleep 3000' -J neighbour -p busy -w "$node" -c17)"; done
    echo "$EPOCHSECONDS" >"$CLUSTER/busy-since"
}

setup_file() {
    local stock
    export SBATCH_ACCOUNT=lab
    (trap - DEBUG && start_limited stock stock 2) 3>&- &
    stock=$!
    start_limited ours cryo 8
    wait "$stock"
}

setup() {
    cluster_use ours
}

lanes_have_ended() {
    [[ -z $(squeue -h -n sbatch) ]]
}

cancel_lanes() {
    scancel --quiet -n sbatch && wait_until 30 lanes_have_ended
}

teardown() {
    cluster_use ours
    slurmdbd_answers || slurmdbd_start
    cancel_lanes
    on_stock cancel_lanes
}

# held_lane_gets CPUS SBATCH-OPTION...   Pauses if not, so that polling does not flood the controller.
held_lane_gets() {
    local id cpus
    id=$(submit "$CRYOSPARC" --hold "${@:2}") || return
    cpus=$(squeue -h -j "$id" -o %C)
    scancel "$id"
    [[ $cpus == "$1" ]] || { sleep 0.5 && false; }
}

# lane_gets STOCK-CPUS OUR-CPUS SBATCH-OPTION...   It runs on both clusters.
lane_gets() {
    on_stock gives "cpus=$1 runs=1" "$CRYOSPARC" "${@:3}" || fail 'on stock Slurm' || return
    gives "cpus=$2 runs=1" "$CRYOSPARC" "${@:3}"
}

# The state of each lane, or why it waits.
lanes_are() {
    [[ $(squeue -h -n sbatch -S i -o '%T %r' | sed 's/ None//; s/PENDING //' | xargs) == "$1" ]]
}

# lanes_become 'STATE...' SBATCH-OPTION...   Submits one lane for each state.
lanes_become() {
    for _ in $1; do submit "$LASTING" "${@:2}" >/dev/null || return; done
    wait_until 30 lanes_are "$1" || fail "$(squeue -n sbatch -o '%P %C %T %r')" || return
    cancel_lanes
}

three_run_together() {
    on_stock lanes_become 'RUNNING RUNNING RUNNING' "$@" || fail 'on stock Slurm' || return
    lanes_become 'RUNNING RUNNING RUNNING' "$@"
}

# waits_on_stock REASON SBATCH-OPTION...   Shows that the limit is in force.
waits_on_stock() {
    on_stock lanes_become "$@"
}

@test "with no limit in the way a lane is raised to the floor, cut to its share, and moved" {
    lane_gets 2 8 -c2 --gres=gpu:2
    lane_gets 9 5 -c9 --gres=gpu:1
    gives 'partition=cpu-spread cpus=4' "$CRYOSPARC" -p cpu -c4
}

@test "a raise stops at a QOS's CPUs per job" {
    waits_on_stock QOSMaxCpuPerJobLimit -q job-10 -c11 --gres=gpu:3
    lane_gets 5 10 -q job-10 -c5 --gres=gpu:3
    lane_gets 2 10 -q job-10 -c2 --gres=gpu:3
}

@test "tasks that do not divide evenly among their nodes are not rounded up past a limit" {
    lane_gets 5 5 -A job-5 -N3 -n5 -c1 --gres=gpu:2
}

@test "a raise stops at a QOS's CPUs per node, past which the job would be refused" {
    contains "$(on_stock observe "$CRYOSPARC" -q node-9 -c10 --gres=gpu:4)" refused QOSMaxCpuPerNode
    lane_gets 4 9 -q node-9 -n4 --gres=gpu:4
}

@test "a cut stops at a QOS's minimum CPUs per job" {
    waits_on_stock QOSMinCpuNotSatisfied -q least-7 -c6 --gres=gpu:1
    lane_gets 9 7 -q least-7 -c9 --gres=gpu:1
}

@test "as many lanes run together under a QOS's CPUs per user or per account" {
    waits_on_stock 'RUNNING QOSMaxCpuPerUserLimit' -q user-6 -c4 --gres=gpu:1
    three_run_together -q user-6 -c2 --gres=gpu:1
    three_run_together -q account-6 -c2 --gres=gpu:1
}

@test "as many lanes run together under a QOS's CPUs for all its jobs" {
    waits_on_stock 'RUNNING RUNNING QOSGrpCpuLimit' -q group-9 -c4 --gres=gpu:1
    three_run_together -q group-9 -c3 --gres=gpu:1
}

@test "as many lanes run together under the CPUs of an association or of its parent" {
    waits_on_stock 'RUNNING RUNNING AssocGrpCpuLimit' -A child-of-group-9 -c4 --gres=gpu:1
    three_run_together -A group-9 -c3 --gres=gpu:1
    three_run_together -A child-of-group-9 -c3 --gres=gpu:1
}

@test "a raise stops at the CPUs per job of an association or of its parent" {
    waits_on_stock AssocMaxCpuPerJobLimit -A child-of-job-6 -c7 --gres=gpu:2
    lane_gets 2 5 -A job-5 -c2 --gres=gpu:2
    lane_gets 2 6 -A child-of-job-6 -c2 --gres=gpu:2
}

@test "a raise stops at the limit of the default QOS of the user's default account" {
    unset SBATCH_ACCOUNT
    waits_on_stock QOSMaxCpuPerJobLimit -c8 --gres=gpu:2
    lane_gets 2 7 -c2 --gres=gpu:2
}

@test "a raise stops at the limit of the partition's QOS, which outranks the job's" {
    waits_on_stock QOSMaxCpuPerJobLimit -p with-qos -q job-10 -c7 --gres=gpu:2
    lane_gets 2 6 -p with-qos -c2 --gres=gpu:2
    lane_gets 2 6 -p with-qos -q job-10 -c2 --gres=gpu:2
}

@test "a raise stops at a QOS's CPU-minutes per job" {
    waits_on_stock QOSMaxCpuMinutesPerJobLimit -q minutes-60 -t10 -c7 --gres=gpu:2
    lane_gets 2 6 -q minutes-60 -t10 -c2 --gres=gpu:2
    lane_gets 2 5 -q minutes-300 -c2 --gres=gpu:2 # for the partition's default hour
}

@test "a raise does not shorten the time that a job gets from its CPU-minutes" {
    for name in stock ours; do
        cluster_use "$name"
        gives runs=1 "$CRYOSPARC" -p untimed -q minutes-or-deny -c2 --gres=gpu:2
        is "$name $(job_field "$job" TimeLimit)" "$name 00:30:00"
    done
}

@test "a raise stops at a partition's CPUs per node" {
    lane_gets 2 6 -p max-cpus -c2 --gres=gpu:4
}

@test "a raise stays within a reservation's cores" {
    on_stock gives 'cpus=2 runs=1' "$CRYOSPARC" -p reserved --reservation=few -c2 --gres=gpu:1
    gives runs=1 "$CRYOSPARC" -p reserved --reservation=few -c2 --gres=gpu:1
}

@test "a job is not moved to a partition where its user has no association" {
    contains "$(on_stock observe "$CRYOSPARC" -A only-cpu -p cpu-spread -c4)" refused 'Invalid account'
    on_stock gives 'partition=cpu cpus=4' "$CRYOSPARC" -A only-cpu -p cpu -c4
    gives 'partition=cpu cpus=4' "$CRYOSPARC" -A only-cpu -p cpu -c4
}

@test "a job is not moved out from under its association's limit" {
    on_stock lanes_become 'RUNNING RUNNING AssocGrpCpuLimit' -A capped-in-cpu -p cpu -c6
    lanes_become 'RUNNING RUNNING AssocGrpCpuLimit' -A capped-in-cpu -p cpu -c6
}

@test "a job is not moved to a partition whose nodes are all down" {
    on_stock gives 'partition=cpu-up cpus=4' "$CRYOSPARC" -p cpu-up -c4
    gives 'partition=cpu-up cpus=4' "$CRYOSPARC" -p cpu-up -c4
}

# still_runs 'KEY=VALUE...' SCRIPT-TEXT SBATCH-OPTION...
still_runs() {
    on_stock gives "$@" || fail 'on stock Slurm' || return
    gives "$@"
}

@test "a job is not packed onto one node when the only one that holds it is down" {
    still_runs 'tasks=24 runs=25' 'relion_refine; srun simulate' -p part-down -n24 --gres=gpu:1
    still_runs 'tasks=13 runs=13' 'srun relion_refine_mpi --j 4' -p part-down -n13 -c4 --gres=gpu:4
    still_runs 'tasks=5 runs=5 mem=614400' 'srun relion_refine_mpi --j 6' -p part-down -n5 -c6 --gres=gpu:4 --mem=300G
}

@test "a job is not given a GPU type whose nodes are all down, when another has the memory" {
    on_stock gives host=a1 "$CRYOSPARC" -p part-down -c4 --gres=gpu:a6000:1
    gives host=a1 "$CRYOSPARC" -p part-down -c4 --gres=gpu:1 --cryo-min-vram=20G
}

# explain_agrees SBATCH-OPTION...   With the record of a held lane.
explain_agrees() {
    local id
    id=$(submit "$CRYOSPARC" --hold "$@")
    is "$(as_user cryoctl explain --json "$@" --wrap "$CRYOSPARC" | jq -r .record) [cryo app=cryosparc]" "$(admin_comment "$id")" || fail "for: $*"
}

@test "cryoctl explain sees the same limits, reservations and drained nodes" {
    local choice
    for choice in -q{job-10,node-9,user-6,group-9,minutes-300} -A{job-5,child-of-group-9,usual} -pwith-qos; do
        explain_agrees "$choice" -c2 --gres=gpu:3
    done
    explain_agrees -q least-7 -c9 --gres=gpu:1
    explain_agrees -p reserved --reservation=few -c2 --gres=gpu:1
    explain_agrees -A capped-in-cpu -p cpu -c4
    explain_agrees -p cpu -c4
    explain_agrees -p cpu-up -c4
}

@test "a limit that is set, and then removed, is followed within 30 s" {
    held_lane_gets 8 -q changing -c2 --gres=gpu:2
    on_stock accounts modify qos changing set MaxTRESPerJob=cpu=6
    accounts modify qos changing set MaxTRESPerJob=cpu=6
    wait_until 29 held_lane_gets 6 -q changing -c2 --gres=gpu:2
    lane_gets 2 6 -q changing -c2 --gres=gpu:2
    accounts modify qos changing set MaxTRESPerJob=cpu=-1
    wait_until 29 held_lane_gets 8 -q changing -c2 --gres=gpu:2
}

has_been_busy_for() {
    ((EPOCHSECONDS > $(<"$CLUSTER/busy-since") + $1))
}

@test "a raise stops at the CPUs that are free beside idle GPUs, once that has lasted 40 s" {
    wait_until 60 has_been_busy_for 40
    is "$(sinfo -h -p busy -o %C)" 34/6/0/40
    lane_gets 2 3 -p busy -c2 --gres=gpu:2
    lane_gets 2 8 -c2 --gres=gpu:2
}

@test "while slurmdbd is down the filter keeps to the limits, and explain says that it lacks them" {
    slurmdbd_stop
    held_lane_gets 10 -q job-10 -c2 --gres=gpu:3
    run -0 as_user cryoctl explain -q job-10 -c2 --gres=gpu:3 --wrap "$CRYOSPARC"
    contains "$output" 'the limits are taken as not known' 'left unchanged'
}
