#!/bin/bash
# make demo: stock Slurm beside slurm-cryo, on two private clusters. Every figure is Slurm's own.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/rig/cluster.bash
source "$here/rig/cluster.bash"
# shellcheck source=tests/rig/relion.bash
source "$here/rig/relion.bash"

WORKER="$RIG/fakes/cryosparcw run --project P1 --job J1 --then"

heading() {
    printf '\n== %s\n' "$1"
}

# Prints its input under the cluster's name, within 80 columns.
labelled() {
    fold -s -w 68 | sed "1s/^/$(printf '%-12s' "$1")/; 1!s/^/            /; s/ *$//"
}

# compare FUNCTION [ARGUMENT...]   Runs it on both clusters at once.
compare() {
    local name pids=()
    for name in stock slurm-cryo; do
        (cluster_use "$name" && "$@" >"$RIG/$name.txt" 2>&1 && cancel_all_jobs) &
        pids+=($!)
    done
    if ! wait "${pids[0]}" || ! wait "${pids[1]}"; then
        cat "$RIG"/*.txt
        exit 1
    fi
    labelled stock <"$RIG/stock.txt"
    labelled slurm-cryo <"$RIG/slurm-cryo.txt"
}

allocation() {
    local id
    id=$(submit "$WORKER sleep 600" "$@")
    wait_for_start "$id"
    scontrol -d show job "$id" >job.txt
    shape_of job.txt | sed -E 's/.* nodes=(\S+) .*cpus=(\S+) mem=(\S+) .*all_gpus=(\S+) .*/nodes=\1 cpus=\2 gpus=\4 mem=\3M/'
    admin_comment "$id"
}

scheduler_has_looked() {
    [[ $(squeue -h -t PENDING -o %r) != *None* ]]
}

twelve_jobs() {
    for _ in {1..12}; do submit "$WORKER sleep 600" -n6 --gres=gpu:1 >/dev/null; done
    wait_until 30 scheduler_has_looked
    squeue -h -o %T | sort -r | uniq -c | xargs
}

eight_gpus() {
    ! submit "$WORKER true" --gres=gpu:8
}

deadlock() {
    local id options=()
    [[ $CLUSTER == */stock ]] || options=(--cryo-stall=3s --cryo-on-stall=cancel)
    id=$(submit "$WORKER $RIG/fakes/workload deadlock 600" -c2 "${options[@]}")
    wait_for_start "$id"
    wait_for_end "$id" 8 2>/dev/null || true
    echo "$(job_field "$id" JobState), after $(grep -c heartbeat "slurm-$id.out") heartbeats"
    grep '^cryo: ' "slurm-$id.out" || true
}

classify() {
    local id
    simulate_particles
    id=$(submit "$(classification_script srun classes 3)" -n3 --gres=gpu:1 "$@")
    wait_for_end "$id" 120
    job_is "$id" COMPLETED || { tail "slurm-$id.out" && return 1; }
    echo "$(job_field "$id" JobState) in $(job_field "$id" RunTime):" \
        "$(particle_table classes | grep -c @) particles, table checksum $(particle_table classes | cksum | cut -d' ' -f1)"
    [[ ! -e cryo-$id.json ]] ||
        jq -r '"watched as \(.app) for \(.updated_s | floor) s with a \(.window_s) s window: \(.verdicts | length) verdicts"' "cryo-$id.json"
}

cluster_start stock stock three
cluster_start slurm-cryo cryo three
echo "Two clusters of $(slurmd -V), each with 3 nodes of 20 CPUs and 4 GPUs."
echo "Slurm and RELION are real. The GPUs and CryoSPARC's worker are stand-ins."

heading 'Motion correction: sbatch -n24 --gres=gpu:4'
compare allocation -n24 --gres=gpu:4

heading 'Twelve jobs for twelve GPUs: sbatch -n6 --gres=gpu:1'
compare twelve_jobs

heading 'Two GPUs fed by two CPUs: sbatch -c2 --gres=gpu:2 --mem=24000M'
compare allocation -c2 --gres=gpu:2 --mem=24000M

heading 'Eight GPUs on four-GPU nodes: sbatch --gres=gpu:8'
compare eight_gpus

heading 'A deadlock behind heartbeats: --cryo-stall=3s --cryo-on-stall=cancel'
compare deadlock

heading 'RELION 3D classification of simulated particles, 3 ranks under srun'
(cluster_use stock && classify) | labelled stock
(cluster_use slurm-cryo && classify --cryo-stall=2s --cryo-on-stall=cancel) | labelled slurm-cryo
diff -q <(cluster_use stock && particle_table classes) <(cluster_use slurm-cryo && particle_table classes)

printf '\nThat took %d s. Both clusters are now shut down and removed.\n' "$SECONDS"
