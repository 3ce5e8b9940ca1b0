#!/usr/bin/env bats
# Generated scripts, requests and limits, each run with and without the plugins.
# SEED and SAMPLES choose the cases, and CASE runs one alone. AGAINST=stock leaves the plugins out of both.
# shellcheck disable=SC2154

load common
load ../harm/cases
load ../harm/site
load ../harm/run

: "${SEED:=2}" "${SAMPLES:=300}" "${AGAINST:=cryo}"

case_numbers() {
    if [[ -n ${CASE:-} ]]; then echo "$CASE"; else seq "$SAMPLES"; fi
}

write_cases() {
    local number
    for number in $(case_numbers); do write_case "$SEED" "$number"; done
}

write_settings() {
    seq 0 $((SLOTS - 1)) | jq -s '{partitions: map({"cpu\(.)": {cpu_jobs_to: "spread\(.)"}}) | add}' >"$CLUSTER/cryo.json"
}

filter_has_limits() {
    local id
    id=$(submit "$CRYOSPARC" --hold -p gpu0 -c2 --gres=gpu:2) || return
    [[ $(squeue -h -j "$id" -o %C && scancel "$id") == 8 ]]
}

# run_on NAME stock|cryo
run_on() {
    local numbers
    mapfile -t numbers < <(case_numbers)
    cluster_create "$1" "$2" slots
    accounting_create
    sed -i 's/^MinJobAge=.*/MinJobAge=10/' "$SLURM_CONF" # or each squeue would list every case
    write_settings
    install_site
    cluster_boot add_limits
    [[ $2 == stock ]] || wait_until 30 filter_has_limits
    run_cases "${numbers[@]}"
}

setup_file() {
    local stock ours
    export CASES=$RIG/cases
    mkdir "$CASES"
    (trap - DEBUG && write_cases)
    chmod -R a+rX "$CASES"
    (trap - DEBUG && run_on stock stock) 3>&- &
    stock=$!
    (trap - DEBUG && run_on ours "$AGAINST") 3>&- &
    ours=$!
    wait "$stock"
    wait "$ours"
}

# read_outcome stock|ours   Fills the array of that name for case $number.
read_outcome() {
    local -n outcome=$1
    local folder=$RIG/clusters/$1/work/$number word
    outcome=([folder]=$folder [line]=$(<"$folder/outcome"))
    for word in ${outcome[line]}; do outcome[${word%%=*}]=${word#*=}; done
}

# runs_in FOLDER   Lines of COUNT STEP PROGRAM, and how its child jobs ended.
runs_in() {
    cat "$1/runs" "$1/children" 2>/dev/null | sort | uniq -c
}

show_case() {
    local name
    echo "--- SEED=$SEED CASE=$number, $kind: sbatch $options${limit:+, under $limit}"
    sed 's/^/    /' "$CASES/$number.sh"
    for name in stock ours; do
        (
            cd "$RIG/clusters/$name/work/$number" || exit
            echo "  $name: $(<outcome); ran $(runs_in . | xargs)"
            grep -hsE 'error|fatal|line [0-9]+:' said slurm.out run.log child.out | head -n 3 | cat - record 2>/dev/null | sed '/^$/d; s/^/    /'
        )
    done
}

# for_each KIND-PATTERN PERCENT CHECK
# CHECK sees a case's facts and the arrays $stock and $ours, and returns 2 where it does not apply.
# It must apply to that percentage of all cases, and to one at least.
for_each() (
    trap - DEBUG
    local number checked=0 failed=0 status
    local -A stock ours
    for number in $(case_numbers); do
        # shellcheck source=/dev/null
        source "$CASES/$number.facts"
        [[ $kind =~ $1 ]] || continue
        read_outcome stock
        read_outcome ours
        status=0
        "$3" || status=$?
        ((status == 2)) || checked=$((checked + 1))
        if ((status == 1 && ++failed <= 20)); then show_case; fi
    done
    echo "# $checked checked, $failed wrong" >&3
    ((failed == 0)) && { [[ -n ${CASE:-} ]] || ((checked > 0 && checked * 100 >= $2 * SAMPLES)); }
)

is_identical() {
    [[ ${ours[line]% reason=*} == "${stock[line]% reason=*}" && $(runs_in "${ours[folder]}") == "$(runs_in "${stock[folder]}")" ]] &&
        ! grep -qs cryo: "${ours[folder]}/record"
}

@test "a job that is not cryo-EM gets the same, and does the same" {
    for_each other 7 is_identical
}

still_starts() {
    [[ ${stock[state]} == ran ]] || return 2
    [[ ${ours[state]} != ran ]] || return 0
    # One process cannot use more GPUs than a node has.
    [[ $kind == @(lane|plain) && $options == *--gpus@(=|-per-task)* ]] && ((stock[gpus] > 4)) &&
        grep -q 'cryo: .* GPUs' "${ours[folder]}/said"
}

@test "a job that Slurm alone starts still starts" {
    for_each 'lane|plain|ranked|mixed' 40 still_starts
}

both_ran() {
    [[ ${stock[state]} == ran && ${ours[state]} == ran ]]
}

# A script that fails for want of CPUs or of a variable may go further with the plugins.
worked_on_stock() {
    ! grep -qsE '(srun|sbatch|mpirun): (error|fatal)|line [0-9]+: SLURM_' "${stock[folder]}"/{slurm.out,run.log,child.out}
}

does_the_same_work() {
    both_ran && worked_on_stock || return 2
    local fewer=$foldable
    ((ours[nodes] == stock[nodes])) || fewer+=$per_node
    [[ ${ours[exit]} == "${stock[exit]}" ]] && awk -v fewer="$fewer " '
        { count = $1; $1 = ""; runs[FILENAME == ARGV[1], $0] = count; steps[$0] = $2 }
        END {
            for (line in steps) {
                stock = runs[1, line]; ours = runs[0, line]
                if (ours != stock && !(index(fewer, " " steps[line] " ") && ours >= 1 && ours < stock)) exit 1
            }
        }' <(runs_in "${stock[folder]}") <(runs_in "${ours[folder]}") || return 1
}

@test "a job runs the same programs as often and ends the same, but for identical copies of one process" {
    for_each 'lane|plain|ranked|mixed' 35 does_the_same_work
}

# Slurm may spread a job over more nodes than it needs. One process can use only one.
nodes_needed() {
    local -A node_cpus=([gpu]=20 [smt]=36 [cpu]=32)
    if [[ $kind == @(lane|plain) ]]; then
        echo 1
    elif [[ $options =~ -N([23]) ]]; then
        echo "${BASH_REMATCH[1]}"
    else
        echo $(((${tasks:-1} * ${cpus_per_task:-1} - 1) / node_cpus[$partition] + 1))
    fi
}

keeps_memory_and_gpus() {
    both_ran || return 2
    local due_mb=${stock[mem]} due_gpus=${stock[gpus]} grows_with_nodes='*--@(mem=|exclusive)*'
    if ((ours[nodes] < stock[nodes])); then
        # A lane or a plain script that names several nodes keeps one node's part of everything.
        if [[ $options == *--@(gres|gpus-per-node)* || ($kind == @(lane|plain) && $options == *-N[23]*) ]]; then
            due_gpus=$((due_gpus * ours[nodes] / stock[nodes]))
            grows_with_nodes='*@(--mem=|--exclusive|-per-gpu|-N[23])*'
        fi
        # Slurm 22.05 may give a job that it spreads more GPUs and CPUs than it asked for.
        if [[ $options =~ --gpus=([0-9]) ]] && ((BASH_REMATCH[1] < due_gpus)); then due_gpus=${BASH_REMATCH[1]}; fi
        # shellcheck disable=SC2053
        if [[ $options == $grows_with_nodes ]]; then
            due_mb=$((due_mb * $(nodes_needed) / stock[nodes]))
        elif [[ $options == *--mem-per-gpu* ]]; then
            due_mb=$((due_mb * due_gpus / stock[gpus]))
        elif [[ $options != *@(-N[23]|--cpus-per-gpu)* ]]; then
            due_mb=$((due_mb * ${tasks:-1} * ${cpus_per_task:-1} / stock[cpus]))
        fi
    fi
    ((ours[mem] >= due_mb && ours[gpus] >= due_gpus))
}

@test "a job has no less memory and no fewer GPUs to use" {
    for_each 'lane|plain|ranked|mixed' 35 keeps_memory_and_gpus
}

is_not_cut() {
    both_ran || return 2
    if ((ours[nodes] == stock[nodes])); then
        ((ours[cpus] >= stock[cpus]))
    else
        [[ $options != *-N[23]* ]] && ((ours[nodes] == 1 && ours[cpus] >= ${tasks:-1} * ${cpus_per_task:-1}))
    fi
}

@test "a mixed script keeps its CPUs and the nodes that it needs" {
    for_each mixed 12 is_not_cut
}

keeps_half_its_cpus() {
    both_ran || return 2
    ((2 * ours[cpus] >= ${tasks:-1} * ${cpus_per_task:-1})) && [[ $options != *-N[23]* || ${ours[nodes]} == "${stock[nodes]}" ]]
}

@test "ranks keep the nodes that they name, and at least half their CPUs" {
    for_each ranked 4 keeps_half_its_cpus
}

# The gpu partitions have 5 CPUs for each GPU, and the floor is 4.
is_resized() {
    both_ran && [[ $must_resize == yes && -z $limit && $partition == gpu && $options != *@(--exclusive|--mem=0)* ]] || return 2
    ((ours[nodes] == 1 && ours[cpus] >= 4 * ours[gpus] && ours[cpus] <= 5 * ours[gpus]))
}

is_cut() {
    both_ran && ((stock[cpus] > 5 * stock[gpus])) || return 2
    is_resized
}

is_raised() {
    both_ran && ((stock[cpus] < 4 * stock[gpus])) || return 2
    is_resized
}

@test "with no limit in the way, a lane or a plain script over its share is cut" {
    for_each 'lane|plain' 2 is_cut
}

@test "with no limit in the way, a lane or a plain script under the floor is raised" {
    for_each 'lane|plain' 0 is_raised
}
