# A one-core job beside a cryo-EM job that starts 16 threads, with no task plugin.

# Prints the milliseconds that a fixed sum takes in a one-core job.
time_sum() {
    local id
    # shellcheck disable=SC2016
    id=$(submit 'from=${EPOCHREALTIME/[.,]/}; awk "BEGIN { for (i = 0; i < 4e7; i++) sum += i }"
        echo $(((${EPOCHREALTIME/[.,]/} - from) / 1000))' -c1 "$@")
    wait_until 300 grep -qs '^[0-9]' "slurm-$id.out" && grep '^[0-9]' "slurm-$id.out"
}

bench_neighbour() {
    local kind round id alone beside options
    for kind in cryo stock; do
        options=()
        [[ $kind == stock ]] || options=(--cryo-app=relion)
        cluster_start "neighbour-$kind" "$kind" real
        for ((round = 0; round < 3; round++)); do
            time_sum "${options[@]}" >>alone
            id=$(submit "$RIG/fakes/cryosparcw run --then $RIG/fakes/workload compute 600 16" -c1)
            wait_until 30 grep -qs heartbeat "slurm-$id.out"
            time_sum "${options[@]}" >>beside
            cancel_all_jobs
        done
        alone=$(median <alone) beside=$(median <beside)
        row "beside 16 threads / alone, $kind" "$beside / $alone ms" "$(ratio "$beside" "$alone")" x "$([[ $kind == stock ]] || echo 1.2)"
        cluster_stop
    done
}
