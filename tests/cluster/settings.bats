#!/usr/bin/env bats
# cryo.json on a running cluster.
# shellcheck disable=SC2016,SC2154

load common

VRAM='"gpu_types": {"rtx2080ti": {"vram": "11G"}, "rtx3090": {"vram": "24G"}, "a6000": {"vram": "48G"}}'

setup_file() {
    cluster_start stock stock varied
    cluster_start ours cryo varied
}

setup() {
    cluster_use ours
}

teardown() {
    cancel_all_jobs
}

@test "audit mode changes and refuses nothing, and records what would have been" {
    configure '{"mode": "audit"}'
    gives 'nodes=2 tasks=24 cpus=24 runs=24' "srun $CRYOSPARC" -n24 --gres=gpu:4
    contains "$(admin_comment "$job")" 'cryo: audit, would have changed: ' 'cpus 24 -> 20'
    gives 'nodes=2 all_gpus=8' "$CRYOSPARC" -n8 --gpus=8
    contains "$(admin_comment "$job")" 'cryo: audit, would have refused: ' 'has 4'
}

@test "the floor and ceiling can be set or switched off, overall and for a partition" {
    configure '{"floor": 2, "ceiling": 3, "partitions": {"smt": {"floor": "off", "ceiling": "off"}}}'
    gives 'cpus=4' "$CRYOSPARC" --gres=gpu:2
    gives 'cpus=6' "$CRYOSPARC" -n24 --gres=gpu:2
    gives 'cpus=2' "$CRYOSPARC" -p smt --gres=gpu:1
    gives 'cpus=30' "$CRYOSPARC" -p smt -n30 --gres=gpu:1
}

@test "a job type has its own CPUs and least memory" {
    configure '{"job_types": {"class_2D": {"cpus_per_gpu": 2, "min_mem": "48G"}, "train_vae": {"cpus_per_gpu": 8}}}'
    gives 'cpus=4 mem=49152 runs=1' "srun $CRYOSPARC" -n12 --gres=gpu:2 --mem-per-gpu=8G --cryo-type=class_2D
    gives 'cpus=4 mem=65536' "$CRYOSPARC" --gres=gpu:2 --mem=64G --cryo-type=class_2D
    gives 'cpus=8' 'cryodrgn train_vae' --gres=gpu:1
}

@test "--cryo-cpus-per-gpu sets the ratio, within the site's limit" {
    configure '{"cpus_per_gpu_limit": 8}'
    gives 'cpus=2' "$CRYOSPARC" -n24 --gres=gpu:2 --cryo-cpus-per-gpu=1
    gives 'cpus=16' "$CRYOSPARC" --gres=gpu:2 --cryo-cpus-per-gpu=10
    contains "$(admin_comment "$job")" 'the site limits --cryo-cpus-per-gpu to 8'
}

@test "exempt users and partitions are untouched" {
    configure "{\"exempt_users\": [\"$(job_user)\"]}"
    is_untouched "$CRYOSPARC" -n24 --gres=gpu:4
    configure '{"exempt_partitions": ["mixed"]}'
    is_untouched "$CRYOSPARC" -p mixed -n24 --gres=gpu:4
    gives 'cpus=20' "$CRYOSPARC" -n24 --gres=gpu:4
}

@test "a site can forbid opting out" {
    configure '{"allow_opt_out": false}'
    gives 'nodes=1 cpus=20' "$CRYOSPARC" -n24 --gres=gpu:4 --cryo-app=none
    is "$(report_of "$job" .app)" cryosparc
}

@test "a site can add a profile, or set the application for a partition's jobs" {
    configure '{"apps": {"picker": {"programs": ["my_picker"], "thread_flags": ["--cores"]}},
                "partitions": {"big": {"app": "cryosparc"}}}'
    gives 'cpus=7' 'my_picker --cores 7' -n9 --gres=gpu:1
    is "$(report_of "$job" .app)" picker
    gives 'tasks=1 cpus=16' simulate -p big -n24 --gres=gpu:1
}

spread_of_eight() {
    for _ in {1..8}; do submit "$RIG/fakes/$CRYOSPARC --then sleep 300" -p cpu -n4 --gres=gpu:0; done |
        while read -r id; do wait_for_start "$id"; done
    for node in c1 c2 c3 c4; do squeue -h -w "$node" | wc -l; done | paste -sd/
    cancel_all_jobs
}

@test "CPU-only jobs spread over cpu_jobs_to, where stock Slurm piles them on one node" {
    configure '{"partitions": {"cpu": {"cpu_jobs_to": "cpu-spread"}}}'
    is "$(spread_of_eight)" 2/2/2/2
    is "$(on_stock spread_of_eight)" 8/0/0/0
}

@test "a CPU-only job stays if it is exclusive, reserved, or might not be let in" {
    configure '{"cpu_jobs_to": "cpu-spread"}'
    gives 'partition=cpu' "$CRYOSPARC" -p cpu --exclusive
    gives 'partition=gpu host=g2' "$CRYOSPARC" -w g2
    gives 'partition=big' "$CRYOSPARC" -p big --tmp=100G
    gives 'partition=gpu' "$CRYOSPARC" --prefer=intel
    gives 'partition=gpu mem=512000' "$CRYOSPARC" --mem=0
    gives 'partition=cpu mem=256000' "$CRYOSPARC" -p cpu --mem=0
    scontrol create reservation ReservationName=mine "users=$(job_user)" nodes=c1 start=now duration=5
    gives 'partition=cpu host=c1' "$CRYOSPARC" -p cpu --reservation=mine
    scontrol delete reservation=mine
    configure '{"cpu_jobs_to": "cpu-private"}'
    gives 'partition=cpu' "$CRYOSPARC" -p cpu
    contains "$(admin_comment "$job")" 'not moved to partition cpu-private'
    configure '{"cpu_jobs_to": "cpu-short"}'
    gives 'partition=cpu' "$CRYOSPARC" -p cpu
    gives 'partition=cpu-short' "$CRYOSPARC" -p cpu -t 5
}

@test "a moved job keeps the memory that its own partition would have given" {
    configure '{"cpu_jobs_to": "cpu-lean"}'
    gives 'partition=cpu-lean cpus=4 mem=4000 runs=1' "srun $CRYOSPARC" -p cpu -n4
    gives 'partition=cpu-lean cpus=48 mem=48000' "$CRYOSPARC" -p gpu -n48
}

reason_is_given() {
    [[ $(job_field "$1" Reason) != None ]]
}

@test "--cryo-min-vram waits for a large GPU while small ones are free, then runs on it" {
    local busy id
    configure "{$VRAM}"
    busy=$(submit 'sleep 300' -p mixed --gres=gpu:a6000:2)
    wait_for_start "$busy"
    id=$(submit "$(observed "$CRYOSPARC")" -p mixed -c4 --gres=gpu:1 --cryo-min-vram=40G)
    wait_until 30 reason_is_given "$id"
    job_is "$id" PENDING
    scancel "$busy"
    wait_for_end "$id"
    contains "$(shape_of "job-$id.txt")" 'gputype=a6000'
    gives 'gputype=a6000 runs=1' "srun $CRYOSPARC" -p mixed -c4 --gpus=1 --cryo-min-vram=40G
}

@test "where each node has one type, --cryo-min-vram takes any that suffices" {
    local ids=()
    configure "{$VRAM}"
    for _ in 1 2 3; do
        ids+=("$(submit "$RIG/fakes/$CRYOSPARC --then sleep 300" -p uniform --gres=gpu:4 --cryo-min-vram=20G)")
    done
    wait_for_start "${ids[0]}"
    wait_for_start "${ids[1]}"
    wait_until 30 reason_is_given "${ids[2]}"
    is "$(squeue -h -t RUNNING -o %N | sort | xargs)" 'a1 h1'
}

@test "--cryo-min-vram knows MIG sizes, and refuses what no GPU has" {
    configure "{$VRAM}"
    gives 'gputype=3g.20gb' "$CRYOSPARC" -p mig --gres=gpu:1 --cryo-min-vram=16G
    refuses 'has 48G' "$CRYOSPARC" -p mixed -c4 --gres=gpu:1 --cryo-min-vram=100G
    refuses 'rtx3090 has 24G' "$CRYOSPARC" -p mixed --gres=gpu:rtx3090:1 --cryo-min-vram=40G
    configure '{}'
    refuses 'set gpu_types in cryo.json' "$CRYOSPARC" --gres=gpu:1 --cryo-min-vram=8G
}

@test "an unknown key is named with the nearest one, and the rest applies" {
    configure $'\xef\xbb\xbf{\r\n  "celing": 2,\r\n  "floor": 3\r\n}\r'
    contains "$(<"$CLUSTER/log/slurmctld.log")" 'line 2, column 3: celing is not a known key; the nearest is "ceiling"'
    gives 'cpus=3' "$CRYOSPARC" --gres=gpu:1
}

@test "a number that needs a unit is logged with its likely spelling, and the rest applies" {
    configure '{"job_types": {"a": {"min_mem": 48}}, "gpu_types": {"a6000": {"vram": 24}}, "gpu_deadline": 10, "floor": 3}'
    contains "$(<"$CLUSTER/log/slurmctld.log")" 'you probably mean "'{48G,24G,10s}
    gives 'cpus=3' "$CRYOSPARC" --gres=gpu:1
}

@test "a partition that the cluster lacks is named with the nearest one" {
    configure '{"partitions": {"cpu": {"cpu_jobs_to": "cpu_spread"}}}' \
        'cpu_jobs_to names "cpu_spread", which is not a partition; the nearest is "cpu-spread"'
    gives 'partition=cpu' "$CRYOSPARC" -p cpu
}
