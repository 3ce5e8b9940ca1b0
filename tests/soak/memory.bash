# Compares slurmctld's memory growth with stock Slurm's, with no restart or reconfigure.

ROUND=2500

resident_kb() {
    awk '/^RssAnon/ {print $2}' "/proc/$(<"$CLUSTER/run/slurmctld.pid")/status"
}

has_purged_jobs() {
    local jobs
    jobs=$(squeue -ht all) && [[ -z $jobs ]]
}

# Each round ends with no job, so what is measured is not the queue. The first only warms up.
soak_memory() {
    local kind count
    local -A before grown
    # Each of glibc's arenas keeps the most that it ever held, which differs by megabytes by chance.
    for kind in stock cryo; do MALLOC_ARENA_MAX=1 soak_cluster "quiet-$kind" "$kind"; done
    for ((count = 0; count <= QUIET_SUBMISSIONS; count += ROUND)); do
        for kind in stock cryo; do
            cluster_use "quiet-$kind"
            start_clients "$ROUND"
            wait_for_clients
            record_and_cancel_jobs
        done
        for kind in stock cryo; do
            cluster_use "quiet-$kind" && wait_until 120 has_purged_jobs
            ((count > 0)) || before[$kind]=$(resident_kb)
            grown[$kind]=$(($(resident_kb) - ${before[$kind]}))
        done
    done
    echo "$(slurmd -V): over $QUIET_SUBMISSIONS submissions slurmctld grew by ${grown[cryo]} kB, and stock Slurm's by ${grown[stock]} kB"
    ((grown[cryo] - grown[stock] <= 5 * 1024)) || die 'that is over 5 MB more'
    for kind in stock cryo; do cluster_use "quiet-$kind" && cluster_stop; done
}
