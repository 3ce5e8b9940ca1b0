# What the size of the accounting database costs a submission.
# shellcheck source=tests/bench/filter.bash
source "$BENCH/filter.bash"

# add_associations ACCOUNTS PARTITIONS   One for each pair, all the submitter's, with a limit that stops the job's raise.
add_associations() {
    local names
    names=$(seq -s, -f a%g "$1")
    accounts add account "$names" &&
        accounts add user "$(id -un)" Account="$names" Partition="gpu,$(seq -s, -f p%g 2 "$2")" MaxTRESPerJob=cpu=12
}

lane_is_limited() {
    local id
    id=$(sbatch --parsable --hold "$RIG/job.sh") || return
    [[ $(squeue -h -j "$id" -o %C && scancel "$id") == 12 ]]
}

bench_associations() {
    local round name few many
    write_job | sed 's/--ntasks=24/--ntasks=2 --account=a1/' >"$RIG/job.sh"
    timed_controller few cryo 8 add_associations 2 5
    wait_until 30 lane_is_limited
    timed_controller many cryo 8 add_associations 100 100
    wait_until 30 lane_is_limited
    (($(sacctmgr -n list association | wc -l) >= 10000)) || die 'there are not 10,000 associations'
    rm "$RIG"/clusters/{few,many}/times
    for ((round = 0; round < SUBMISSIONS; round++)); do
        for name in few many; do SLURM_CONF=$RIG/clusters/$name/slurm.conf sbatch --quiet --hold "$RIG/job.sh"; done
    done
    few=$(median_us few) many=$(median_us many)
    row '10,000 associations / 10' "$many / $few us" "$(ratio "$many" "$few")" x 2
    for name in few many; do cluster_use "$name" && cluster_stop; done
}
