#!/bin/bash
# usage: run.sh full|short [PART...]   The load test behind `make soak`. The parts are controller, nodes and memory.
set -euo pipefail
SOAK=$(dirname "$(realpath "$0")")
# shellcheck source=tests/rig/cluster.bash
source "$SOAK/../rig/cluster.bash"

export CLIENTS=16
if [[ $1 == full ]]; then
    export SUBMISSIONS=100000 DISTURBANCES=100 STEPS=1000 JOBS_AT_ONCE=50 QUIET_SUBMISSIONS=50000
    parts=(controller nodes memory)
else
    export SUBMISSIONS=4000 DISTURBANCES=8 STEPS=100 JOBS_AT_ONCE=50 QUIET_SUBMISSIONS=5000
    parts=(controller nodes)
fi
(($# == 1)) || parts=("${@:2}")

die() {
    echo "soak: $*" >&2
    tail -n 20 "$CLUSTER/log/slurmctld.log" >&2
    exit 1
}

# start_clients COUNT   Shares that many among the clients. Sets $clients.
start_clients() {
    local i
    clients=()
    for ((i = 0; i < CLIENTS; i++)); do
        seed=$((seed + 1))
        "$RIG/soak/client" $((($1 + CLIENTS - 1) / CLIENTS)) "$seed" >>accepted 2>>client.err &
        clients+=($!)
    done
}

wait_for_clients() {
    local pid
    for pid in "${clients[@]}"; do wait "$pid" || die "a client gave up: $(tail -n 1 client.err)"; done
}

# Adds each held job's id, name and CPUs to the file `seen`, and cancels the job.
record_and_cancel_jobs() {
    squeue -h -t pending -o '%A %j %C' | tee -a seen | cut -d' ' -f1 | xargs -r scancel
}

# soak_cluster NAME KIND   Starts a cluster that purges ended jobs after 2 seconds.
soak_cluster() {
    cluster_create "$1" "$2" three
    sed -i 's/^MinJobAge=.*/MinJobAge=2\nMaxJobCount=200000\nMessageTimeout=60/; s/^SchedulerParameters=.*//' "$SLURM_CONF"
    cluster_boot
}

seed=0
for part in "${parts[@]}"; do
    # shellcheck source=/dev/null
    source "$SOAK/$part.bash"
    "soak_$part"
done
