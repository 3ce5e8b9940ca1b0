#!/bin/bash
# usage: tests/rig/run.sh build/stage tests/unit/traces/record.sh DIRECTORY
# Records new traces there. Those in this folder stay as they are: they prove that format 1 is read.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
target=$(realpath "$1")
# shellcheck source=tests/rig/cluster.bash
source "$here/../../rig/cluster.bash"
# shellcheck source=tests/rig/relion.bash
source "$here/../../rig/relion.bash"

# record NAME SCRIPT-TEXT [SBATCH-OPTION...]
record() {
    local id
    id=$(submit "$2" --cryo-app=relion --cryo-trace --cryo-stall=4s --cryo-on-stall=cancel "${@:3}")
    wait_for_end "$id" 300
    cp "cryo-$id.trace" "$target/$1.trace"
}

cluster_start scheduling cryo three
simulate_particles
record relion-healthy "$(classification_script srun healthy 4)" -n3
{ wait_until 120 test -e stopped/run_it001_data.star && kill -STOP "$(rank_pid 2)"; } &
record relion-rank-stopped "$(classification_script srun stopped 50)" -n3
record deadlock "$RIG/fakes/workload deadlock 60"
cluster_start binding cryo real
record too-many-threads "$RIG/fakes/workload compute 8 12" -c1
