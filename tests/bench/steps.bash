# How much later a step starts and ends than on stock Slurm.

STEPS=${STEPS:-400}

# time_step CLUSTER JOB-ID PROGRAM   Adds the microseconds until its first line ran, and from its last.
time_step() {
    local before after first last
    cluster_use "$1"
    before=${EPOCHREALTIME/[.,]/}
    read -r first last < <(srun "--jobid=$2" "$RIG/bench/$3" run && echo "${EPOCHREALTIME/[.,]/}" >ended)
    wait $!
    after=$(<ended)
    echo $((first - before)) >>"$3.start"
    echo $((after - last)) >>"$3.end"
}

# step_row MEASURE FILE TARGET   A machine's speed drifts, so each call is held against its neighbour in time.
step_row() {
    local ours=$RIG/clusters/steps-cryo/work/$2 stock=$RIG/clusters/steps-stock/work/$2
    row "$1" "$(median <"$stock" | awk '{printf "stock: %.1f ms", $1 / 1000}')" \
        "$(paste "$ours" "$stock" | awk '{print ($1 - $2) / 1000}' | median)" ms "$3"
}

# The jobs have no batch script, so each cryo-EM step starts and stops a watchdog of its own.
bench_steps() {
    local kind program i
    local -A job
    for program in cryosparcw simulate; do
        # shellcheck disable=SC2016
        write_script "$RIG/bench/$program" 'first=$EPOCHREALTIME; sleep 0.05; echo "${first/[.,]/} ${EPOCHREALTIME/[.,]/}"'
    done
    for kind in stock cryo; do
        cluster_start "steps-$kind" "$kind" real
        salloc --quiet --no-shell -c1
        job[$kind]=$(squeue -h -o %A)
    done
    for ((i = 0; i < STEPS; i++)); do
        for program in cryosparcw simulate; do
            for kind in $( ((i % 2)) && echo stock cryo || echo cryo stock); do
                time_step "steps-$kind" "${job[$kind]}" "$program"
            done
        done
    done
    [[ $(jq .ended "cryo-${job[cryo]}.json") == true ]] || die 'the steps were not watched'
    step_row 'a cryo-EM step starts later by' cryosparcw.start 5
    step_row 'another step starts later by' simulate.start 1
    step_row 'a cryo-EM step ends later by' cryosparcw.end 5
    for kind in stock cryo; do cluster_use "steps-$kind" && cluster_stop; done
}
