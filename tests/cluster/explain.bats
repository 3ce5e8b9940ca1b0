#!/usr/bin/env bats
# cryoctl, against a cluster that does not have the plugins.
# shellcheck disable=SC2154

load common

setup_file() {
    cluster_start stock stock varied
    write_script job.sh '#SBATCH -n 24 # tasks' '' '#SBATCH --gres="gpu:4" -J "my job"' "$CRYOSPARC" '#SBATCH -p cpu'
}

setup() {
    cluster_use stock
}

given() {
    cryoctl explain --json "${@:2}" | jq -r ".given | $1"
}

@test "explain shows what was asked, what would be given and why, and submits nothing" {
    run -0 cryoctl explain job.sh
    contains "$(tr -s ' ' <<<"$output")" 'This cryosparc job (threaded) would be changed.' \
        "cpus 24 20 the share of a node's CPUs for 4 GPUs" 'memory default 24000M its total memory stays the same'
    (($(wc -L <<<"$output") <= 80))
    is "$(squeue -h -t all)" ''
}

@test "the command line beats SBATCH_ variables, which beat #SBATCH lines" {
    is "$(given '[.nodes, .tasks, .cpus, .gpus, .mem_mb] | join(" ")' job.sh)" '1 1 20 4 24000'
    is "$(SBATCH_GRES=gpu:2 given .cpus job.sh)" 10
    is "$(SBATCH_GRES=gpu:2 given .cpus --gres gpu:1 job.sh)" 5
    is "$(given .cpus --part=mixed -x 'g[1-3]' job.sh)" 24
}

@test "the script can come from --wrap or the standard input" {
    is "$(given .cpus -G1 --wrap "$CRYOSPARC")" 4
    is "$(given .cpus <job.sh)" 20
}

@test "a refusal has status 1, and another job is left to Slurm" {
    run -1 cryoctl explain --gres=gpu:8 job.sh
    contains "$output" 'would be refused' 'has 4'
    is "$(cryoctl explain --json --wrap simulate | jq -r .outcome)" not-ours
}

@test "the JSON names each change, with its old value, new value and reason" {
    is "$(cryoctl explain --json job.sh | jq -r '.changes[] | select(.field == "cpus") | "\(.asked) \(.given) \(.why)"')" \
        "24 20 the share of a node's CPUs for 4 GPUs"
}

@test "--config tries other settings" {
    echo '{"ceiling": 4, "mode": "audit"}' >draft.json
    is "$(given .cpus --config=draft.json job.sh)" 16
    contains "$(cryoctl explain --config draft.json job.sh)" 'The mode is audit'
}

@test "bad input names its cause" {
    run -2 cryoctl explain --ntask-per-node=2 job.sh
    contains "$output" 'the nearest is --ntasks-per-node'
    run -2 cryoctl explain -c many job.sh
    contains "$output" '--cpus-per-task=many is not valid'
    run -2 cryoctl explain absent.sh
    contains "$output" 'absent.sh: No such file'
    sed 's/$/\r/' job.sh >dos.sh
    run -2 cryoctl explain dos.sh
    contains "$output" 'DOS line breaks'
    run -2 cryoctl explane
    contains "$output" 'the nearest is "explain"'
}

@test "users' text stays text" {
    run -0 cryoctl explain -p $'a\e[2J\xff"' job.sh
    contains "$output" 'a?[2J?"'
    is "$(cryoctl explain --json -p $'a\e\xff"' job.sh | jq -r .asked.partition)" 'a??"'
}

@test "settings shows what a file gives, or where it is wrong" {
    echo '{"floor": "6", "partitions": {"gpu": {"stall": "1.5h"}}}' >draft.json
    is "$(cryoctl settings draft.json | jq -r '.partitions.gpu | "\(.floor) \(.stall)"')" '6 1h30m'
    echo '{"floor": "six"}' >draft.json
    run -1 cryoctl settings draft.json
    contains "$output" 'draft.json: line 1, column 2: floor cannot be "six"'
}
