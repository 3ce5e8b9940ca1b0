# Runs generated cases on this cluster, one at a time in each slot, so that each finds its nodes empty.
# Case N runs in work/N. It leaves `outcome` there, `runs` from its programs, and `slurm.out`.
# shellcheck disable=SC2154

# A job that waits for a limit on empty nodes waits for ever. Any other gets this long, to start and to end.
START_DEADLINE_S=20
END_DEADLINE_S=90

# submit_case NUMBER   Fails if it is refused.
submit_case() (
    # shellcheck source=/dev/null
    source "$CASES/$1.facts"
    read -ra words <<<"$options"
    mkdir -m 777 "$1" && cd "$1" || exit
    export RUNS=$PWD/runs PATH=$CLUSTER/work/site/bin:$PATH
    as_user sbatch -Q -J "$1" -o slurm.out "${words[@]}" "$CASES/$1.sh" 2>said && exit
    echo "state=refused" >outcome
    false
)

# give_up ID NAME WHY
give_up() {
    [[ $2 == child-* ]] || echo "state=$3" >"$2/outcome"
    scancel --quiet "$1"
}

# Sets busy[SLOT] for each slot that has a job, and ended[ID] for each job that ran. Cancels those that will not start or end.
poll_slots() {
    local queue id name state reason slot
    queue=$(squeue -h -t all -o '%i %j %T %r') || return
    busy=()
    while read -r id name state reason; do
        [[ $state != @(COMPLETED|FAILED) ]] || ended[id]=yes
        [[ $state == @(PENDING|CONFIGURING|RUNNING|COMPLETING) ]] || continue
        slot=$((${name#child-} % SLOTS))
        busy[slot]=yes
        if [[ $state == PENDING && $name != child-* && $reason =~ ^(QOS|Assoc|Max|Partition|BadConstraints) ]]; then
            give_up "$id" "$name" "waits reason=$reason"
        elif [[ $state == PENDING && $name != child-* ]] && ((SECONDS > since[slot] + START_DEADLINE_S)); then
            give_up "$id" "$name" "waits reason=${reason// /_}"
        elif ((SECONDS > since[slot] + END_DEADLINE_S)); then
            give_up "$id" "$name" hangs
        fi
    done <<<"$queue"
}

# run_cases NUMBER...
run_cases() {
    local number slot waiting=() busy=() since=() ended=()
    for number; do waiting[number % SLOTS]+="$number "; done
    while poll_slots || return; ((${#waiting[@]} + ${#busy[@]})); do
        for slot in "${!waiting[@]}"; do
            [[ -z ${busy[slot]:-} ]] || continue
            number=${waiting[slot]%% *}
            waiting[slot]=${waiting[slot]#* }
            [[ -n ${waiting[slot]} ]] || unset 'waiting[slot]'
            since[slot]=$SECONDS
            if submit_case "$number"; then busy[slot]=yes; fi
        done
        sleep 0.2
    done
    wait_until 60 accounting_has_caught_up && write_outcomes
}

accounted_jobs() {
    sacct --noconvert -anXP -S now-1days -o JobName,State,ExitCode,AllocTRES,AdminComment
}

accounting_has_caught_up() {
    (($(accounted_jobs | grep -cE '^[^|]*\|(COMPLETED|FAILED)') >= ${#ended[@]}))
}

# Each job's end and what it held, from Slurm's own records. Memory is the total, in MB.
write_outcomes() {
    local name state status tres record
    while IFS='|' read -r name state status tres record; do
        if [[ $name == child-* ]]; then
            echo "child ${state%% *} $status" >>"${name#child-}/children"
        elif [[ -d $name ]]; then
            echo "$record" >"$name/record"
            [[ -e $name/outcome ]] || echo "state=ran exit=$status $(held_resources "$tres")" >"$name/outcome"
        fi
    done < <(accounted_jobs)
}

# held_resources TRES
held_resources() {
    local item
    local -A held=([gres/gpu]=0)
    for item in ${1//,/ }; do held[${item%=*}]=${item#*=}; done
    echo "nodes=${held[node]} cpus=${held[cpu]} gpus=${held[gres/gpu]} mem=${held[mem]%M}"
}
