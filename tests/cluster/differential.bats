#!/usr/bin/env bats
# Generated submissions, each run alone with and without the plugins.
# SEED and SAMPLES choose another sample.

load common
load sample

LANES=3

# run_lane stock|cryo LANE   Runs its part of the sample on a cluster of its own.
run_lane() {
    local index=0 script options seen id
    cluster_start "$1-$2" "$1" varied
    while IFS=$'\t' read -r _ script options; do
        ((index++ % LANES == $2)) || continue
        read -ra options <<<"$options"
        script=$(sed -E "s,^(srun( -\S+)*) ,\1 $RIG/fakes/," <<<"$script") # --export=NONE drops PATH
        seen=$(observe "$script" "${options[@]}")
        echo "$seen" >"$RESULTS/$index.$1"
        cp sbatch.err "$RESULTS/$index.$1.said"
        if [[ $seen == *' exit='* ]]; then
            id=$(value_in "$seen" id)
            fingerprint "$id" >"$RESULTS/$index.$1.fingerprint"
            admin_comment "$id" >"$RESULTS/$index.$1.comment"
        fi
        if [[ $1 == cryo ]]; then
            cryoctl explain --json "${options[@]}" --wrap "$script" >"$RESULTS/$index.json" || true
        fi
    done <"$RESULTS/sample"
}

setup_file() {
    local lane pids=()
    export RESULTS=$RIG/results
    mkdir "$RESULTS"
    sample "${SEED:-1}" "${SAMPLES:-300}" >"$RESULTS/sample"
    for ((lane = 0; lane < LANES; lane++)); do
        for kind in stock cryo; do
            (trap - DEBUG && run_lane "$kind" "$lane") 3>&- &
            pids+=($!)
        done
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
}

# for_each KIND-PATTERN LEAST CHECK
# CHECK sees $n, $stock and $ours, and returns 2 where it does not apply. At least LEAST must.
for_each() {
    local n=0 checked=0 failed=0 kind script options stock ours status
    while IFS=$'\t' read -r kind script options; do
        n=$((n + 1))
        [[ $kind =~ $1 ]] || continue
        stock=$(<"$RESULTS/$n.stock") ours=$(<"$RESULTS/$n.cryo") status=0
        "$3" || status=$?
        ((status == 2)) || checked=$((checked + 1))
        if ((status == 1)); then
            printf '%s | %s\n  stock: %s\n  ours:  %s\n' "$script" "$options" "$stock" "$ours"
            failed=$((failed + 1))
        fi
    done <"$RESULTS/sample"
    echo "# $checked checked" >&3
    ((failed == 0 && checked >= $2))
}

same() {
    [[ $(value_in "$ours" "$1") == "$(value_in "$stock" "$1")" ]]
}

is_identical() {
    [[ ${ours#id=* } == "${stock#id=* }" ]] || return 1
    [[ $stock != *' exit='* ]] || diff "$RESULTS/$n".{stock,cryo}.fingerprint
}

@test "every job that is not cryo-EM is identical" {
    for_each other 50 is_identical
}

still_runs_once() {
    [[ $stock == *' nodes=1 '*' runs=1 exit=0:0' ]] || return 2
    [[ $ours == *' nodes=1 '*' runs=1 exit=0:0' ]] && same gpus
}

@test "every threaded job that ran once on one node still does, with as many GPUs" {
    for_each threaded 30 still_runs_once
}

keeps_its_memory() {
    [[ $stock == *' nodes=1 '*' exit=0:0' && $ours == *' nodes=1 '* ]] && same host || return 2
    (($(value_in "$ours" mem) >= $(value_in "$stock" mem)))
}

@test "no job that ran on one node has less memory there" {
    for_each 'threaded|ranked' 50 keeps_its_memory
}

# One task with several GPUs would make SLURM_NTASKS_PER_GPU false. And under enforce-binding, one
# task would lose the memory of the free cores that Slurm 24.11 and later may add.
may_keep_its_tasks() {
    [[ $options == *--ntasks-per-gpu* && $(value_in "$stock" gpus) -gt 1 ]] ||
        [[ $options == *enforce-binding* && $options != *--mem@(=|-per-gpu)* && $(slurm_major) -ge 24 ]]
}

runs_once_or_is_refused() {
    [[ $stock == *' exit=0:0' ]] || return 2
    if may_keep_its_tasks && keeps_its_ranks; then return 0; fi
    [[ $ours == *' nodes=1 '*' runs=1 exit=0:0' || $ours == *'cryo: '*' GPUs, but the largest node'* ]]
}

@test "every threaded job that ran at all now runs once on one node, unless its GPUs cannot" {
    for_each threaded 60 runs_once_or_is_refused
}

keeps_its_ranks() {
    [[ $stock == *' exit=0:0' ]] || return 2
    [[ $ours == *' exit=0:0' ]] && same runs
}

@test "every ranked job that ran still does, with as many ranks" {
    for_each ranked 20 keeps_its_ranks
}

says_nothing_extra() {
    [[ $stock == id=* && $ours == id=* ]] || return 2
    diff "$RESULTS/$n".{stock,cryo}.said
}

@test "no successful sbatch prints more than it does without the filter" {
    for_each 'threaded|ranked|other' 150 says_nothing_extra
}

is_predicted() {
    local record
    record=$(jq -r .record "$RESULTS/$n.json")
    if [[ $ours == *'error: cryo: '* ]]; then
        contains "$ours" "$record"
    elif [[ $ours == *' exit='* ]]; then
        is "$record" "$(sed 's/ \[cryo.*//' "$RESULTS/$n.cryo.comment")"
    else
        return 2
    fi
}

@test "cryoctl explain predicts the plugin's record word for word" {
    for_each 'threaded|ranked' 100 is_predicted
}
