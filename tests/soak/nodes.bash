# Many jobs at once, and many short steps.

all_are_running() {
    (($(squeue -h -t running | wc -l) == JOBS_AT_ONCE))
}

leftovers() {
    grep -lsE '\((cryo-[a-z-]*|slurmstepd)\) [^Z]' /proc/[0-9]*/stat | while read -r stat; do
        if [[ $(readlink "${stat%stat}exe") == "$RIG"/* ]] || grep -qsaF -e "$CLUSTER" "${stat%stat}environ"; then cat "$stat"; fi
    done
    find "$CLUSTER/node" "$CLUSTER/caches" -name 'job-*' -o -name 'retired.*'
}

nothing_is_left() {
    [[ -z $(leftovers) ]]
}

soak_nodes() {
    local i started=$SECONDS states
    cluster_start crowded cryo three
    reset_gpus
    mkdir "$CLUSTER/caches"
    echo "$RIG/fakes/cryosparcw" >program
    nvml_settings "\"state_dir\": \"$CLUSTER/node\", \"cache\": {\"ssd\": \"$CLUSTER/caches\"}" >"$CLUSTER/cryo.json"
    for ((i = 0; i < JOBS_AT_ONCE; i++)); do
        # Half of the scripts are not recognised, so that each of their steps has a watchdog of its own.
        submit "program=$( ((i % 2)) && echo "$RIG/fakes/cryosparcw" || echo "\$(cat program)")
            until [ -e go ]; do echo \$SECONDS; sleep 1; done
            for ((i = 0; i < $((STEPS / JOBS_AT_ONCE)); i++)); do
                srun \$program run --then sh -c 'touch \$CRYO_CACHE_DIR/x' || exit
            done" -c1 --cryo-cache=ssd --cryo-stall=30s --cryo-on-stall=cancel >/dev/null
    done
    wait_until 120 all_are_running || die "not all jobs started: $(squeue)"
    touch go
    wait_until 900 queue_is_empty || die "jobs hang: $(squeue)"
    states=$(squeue -ht all -o %T | sort | uniq -c | xargs)
    echo "$(slurmd -V): $(cat slurm-*.out | grep -c '^started') steps in $((SECONDS - started)) s; jobs: $states"
    [[ $states == "$JOBS_AT_ONCE COMPLETED" && $(cat slurm-*.out | grep -c '^started') == "$STEPS" ]] || die "$(grep -hv '^started\|^[0-9]' slurm-*.out | head)"
    [[ $(jq -s 'map(select(.ended)) | length' cryo-*.json) == "$JOBS_AT_ONCE" ]] || die 'a job has no finished report'
    wait_until 120 all_nodes_idle || die "$(sinfo -R)"
    wait_until 120 nothing_is_left || die "left over: $(leftovers)"
    cluster_stop
}
