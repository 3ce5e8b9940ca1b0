# What the watchdog costs, at default settings.

SAMPLED_S=120

# watchdog_of ID
watchdog_of() {
    grep -lz "^CRYO_WATCHDOG_ARGS=.*\"job_id\":$1," /proc/[0-9]*/environ 2>/dev/null | tr -dc 0-9
}

private_mb() {
    awk '/^Private_(Clean|Dirty)/ {kb += $2} END {print kb / 1024}' "/proc/$1/smaps_rollup"
}

# replay_peak_mb DAYS   Of a job that hangs, and recovers, in every window.
replay_peak_mb() {
    awk -v samples=$(($1 * 2880)) 'BEGIN {
        print "{\"trace_format\":1,\"window_s\":900,\"interval_s\":30,\"idle_cpu_percent\":2,\"idle_gpu_percent\":1," \
            "\"starved_percent\":60,\"thrashing_percent\":25,\"on_stall\":\"warn\"}"
        for (i = 0; i < samples; i++) print "{\"span_s\":30,\"processes\":1" (i % 32 ? "}" : ",\"progress\":true}")
    }' | { /usr/bin/time -q -f %M cryoctl replay - 2>&1 >/dev/null || true; } | awk '{print $1 / 1024}'
}

bench_watchdog() {
    local threads id
    local -A pid used
    cluster_start watched cryo three
    reset_gpus
    nvml_settings >"$CLUSTER/cryo.json"
    for threads in 64 640; do
        id=$(submit "$RIG/fakes/cryosparcw run --then $RIG/fakes/workload idle 600 $threads" --gres=gpu:1)
        wait_until 30 test -e "cryo-$id.json"
        pid[$threads]=$(watchdog_of "$id")
    done
    sleep 5
    for threads in 64 640; do used[$threads]=$("$RIG/bench/cputime" "${pid[$threads]}"); done
    sleep "$SAMPLED_S"
    for threads in 64 640; do used[$threads]=$(($("$RIG/bench/cputime" "${pid[$threads]}") - used[$threads])); done
    row 'watchdog on 64 threads, of a core' "${used[64]} us" "$(ratio "${used[64]}" "${SAMPLED_S}e4")" % 0.05
    row 'its private memory' '' "$(private_mb "${pid[64]}")" MB 5
    row 'its CPU, 640 threads / 64' "${used[640]} us" "$(ratio "${used[640]}" "${used[64]}")" x 10
    row 'replay memory, 300 days / 30' '' "$(ratio "$(replay_peak_mb 300)" "$(replay_peak_mb 30)")" x 1.1
    cluster_stop
}
