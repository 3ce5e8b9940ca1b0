#!/usr/bin/env bats
# Placement on two sockets, under each of Slurm's task set-ups.
# shellcheck disable=SC2016,SC2154

load guest

setup_file() {
    fake_driver
}

setup() {
    WHERE="--then $RIG/fakes/where"
    RELION="$RIG/fakes/relion_refine_mpi --gpu '' --j 4 $WHERE"
}

teardown() {
    cancel_all_jobs
    if [[ -e $CLUSTER/cryo.json ]]; then configure '{}'; fi
    no_node_is_drained
}

# on none|affinity|cgroup   Uses the cluster with those task plugins, and stops any other.
on() {
    if [[ -s $RIG/clusters/$1/run/slurmctld.pid ]]; then cluster_use "$1" && return; fi
    cluster_stop_all
    rm -rf "$RIG/clusters/$1"
    guest_cluster "$1" "$1"
}

# places SCRIPT-TEXT [SBATCH-OPTION...]   Sets $job, and $places to where each task was.
places() {
    job=$(submit "$@")
    wait_for_end "$job" 180
    is "$(job_field "$job" JobState)" COMPLETED || fail "$(<"slurm-$job.out")" || return
    places=$(grep '^at ' "slurm-$job.out" | sort | cut -d' ' -f3-)
}

has_printed() {
    grep -qs '^at ' "slurm-$1.out"
}

# four_jobs PCI-ADDRESS...   Runs a job on each of Slurm's GPUs 0 to 3, which have those addresses.
four_jobs() {
    local id i ids=() found=()
    for i in 0 1 2 3; do
        ids+=("$(submit "echo gpu=\$SLURM_JOB_GPUS; $RIG/fakes/$CRYOSPARC $WHERE; sleep 600" -n6 --gres=gpu:1 --mem=200M --cryo-bind=verbose)")
        wait_until 120 has_printed "${ids[i]}"
    done
    for id in "${ids[@]}"; do
        i=$(sed -n 's/^gpu=//p' "slurm-$id.out")
        found+=("$(grep -oP 'cpus=\K\S*' "slurm-$id.out")")
        contains "$(<"slurm-$id.out")" "memory=prefer:$((i / 2)) thp=0" "GPUs ${*:i+1:1}; memory near node $((i / 2))"
        is "$((${found[-1]%-*} / 10))" "$((i / 2))"
    done
    is "$(printf '%s\n' "${found[@]}" | sort -n | xargs)" '0-4 5-9 10-14 15-19'
}

ranks_and_farms() {
    places "srun $RELION; exit" -n5 -c4 --gres=gpu:4
    is "$places" 'cpus=0-19 memory=default thp=1 gpus=0,1,2,3
cpus=0-9 memory=prefer:0 thp=1 gpus=0,1,2,3
cpus=0-9 memory=prefer:0 thp=1 gpus=0,1,2,3
cpus=10-19 memory=prefer:1 thp=1 gpus=0,1,2,3
cpus=10-19 memory=prefer:1 thp=1 gpus=0,1,2,3'
    places "srun $RIG/fakes/AreTomo_1.2.5_Cuda102 $WHERE" -n4 -c5 --gres=gpu:4 --cryo-bind=gpu-per-task
    is "$places" 'cpus=0-4 memory=prefer:0 thp=1 gpus=0
cpus=5-9 memory=prefer:0 thp=1 gpus=1
cpus=10-14 memory=prefer:1 thp=1 gpus=2
cpus=15-19 memory=prefer:1 thp=1 gpus=3'
}

@test "with no task plugin, four jobs each get five cores and the memory beside their GPU" {
    on none
    four_jobs 0000:{41,42,81,82}:00.0
}

@test "with no task plugin, RELION's workers and a farm's tasks run beside their GPUs" {
    on none
    ranks_and_farms
}

@test "a CPU-only job sees no GPU, unless it is exclusive or not ours" {
    on none
    places "$RIG/fakes/$CRYOSPARC $WHERE" -c2
    is "$places" 'cpus=0-1 memory=default thp=0 gpus='
    places "$RIG/fakes/$CRYOSPARC $WHERE" --exclusive
    [[ $places != *gpus= ]]
    places "$RIG/fakes/simulate $WHERE" -c2
    is "$places" 'cpus=0-19 memory=default thp=1 gpus=unset'
}

@test "off and audit mode leave a job as stock Slurm does, and a user's own huge pages stand" {
    local stock='cpus=0-19 memory=default thp=1 gpus=0'
    on none
    places "$RIG/fakes/$CRYOSPARC $WHERE" --gres=gpu:1 --cryo-bind=off
    is "$places" "$stock"
    NUMPY_MADVISE_HUGEPAGE=1 places "$RIG/fakes/$CRYOSPARC $WHERE" --gres=gpu:1
    contains "$places" 'memory=prefer:0 thp=1'
    configure '{"mode": "audit"}'
    places "$RIG/fakes/$CRYOSPARC $WHERE" --gres=gpu:1
    is "$places" "$stock"
}

@test "with task/affinity, four jobs each get five cores and the memory beside their GPU" {
    on affinity
    four_jobs 0000:{41,42,81,82}:00.0
}

@test "with task/affinity, workers run beside their GPUs, and explicit bindings win" {
    on affinity
    ranks_and_farms
    places "srun --cpu-bind=map_cpu:19,18,17,1,0 --mem-bind=local $RELION" -n5 -c4 --gres=gpu:4
    is "$(cut -d' ' -f1 <<<"$places" | xargs)" 'cpus=19 cpus=18 cpus=17 cpus=1 cpus=0'
    lacks "$places" prefer
    places "srun --gpu-bind=map_gpu:3,2,1,0 $RIG/fakes/AreTomo_1.2.5_Cuda102 $WHERE" -n4 -c5 --gres=gpu:4 --cryo-bind=gpu-per-task
    is "$(cut -d' ' -f4 <<<"$places" | xargs)" 'gpus=3 gpus=2 gpus=1 gpus=0'
}

@test "a job that Slurm puts far from its GPU is told, in its report too" {
    on affinity
    wait_for_start "$(submit 'sleep 600' -c10)"
    wait_for_start "$(submit 'sleep 600' -c2 --gres=gpu:2)"
    places "$RIG/fakes/$CRYOSPARC $WHERE" --gres=gpu:1 --gres-flags=disable-binding
    contains "$(report_of "$job" '.messages[].text')" "none of this job's cores is on the socket of GPU 0000:41:00.0"
}

@test "with a device cgroup, four jobs each know their GPU, though its device has another number" {
    on cgroup
    four_jobs 0000:{42,41,82,81}:00.0
}

@test "with a device cgroup, RELION's workers and a farm's tasks run beside their GPUs" {
    on cgroup
    ranks_and_farms
}
