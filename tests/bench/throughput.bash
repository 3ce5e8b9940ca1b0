# What users would notice: sbatch's rate, RELION's run time, and GPUs at work under a full queue.
# shellcheck source=tests/rig/relion.bash
source "$BENCH/../rig/relion.bash"

SBATCHES=${SBATCHES:-1000}
RELION_RUNS=${RELION_RUNS:-7}

median_of() {
    median <"$RIG/clusters/whole-$1/work/$2"
}

compare_sbatch() {
    local i kind from
    write_script "$RIG/short.sh" 'cryosparcw run --project P1 --job J1 >job.log 2>&1'
    for ((i = 0; i < SBATCHES; i++)); do
        for kind in $( ((i % 2)) && echo stock cryo || echo cryo stock); do
            cluster_use "whole-$kind"
            from=${EPOCHREALTIME/[.,]/}
            sbatch --quiet --hold -n24 --gres=gpu:4 "$RIG/short.sh"
            echo $((${EPOCHREALTIME/[.,]/} - from)) >>sbatch.us
        done
    done
    for kind in stock cryo; do cluster_use "whole-$kind" && cancel_all_jobs; done
    row 'sbatch rate / stock' "$(median_of stock sbatch.us) / $(median_of cryo sbatch.us) us" \
        "$(ratio "$(median_of stock sbatch.us)" "$(median_of cryo sbatch.us)")" x 0.97 least
}

compare_relion() {
    local i kind id spread
    for kind in stock cryo; do cluster_use "whole-$kind" && simulate_particles; done
    for ((i = 0; i < RELION_RUNS; i++)); do
        for kind in stock cryo; do
            cluster_use "whole-$kind"
            id=$(submit "from=\${EPOCHREALTIME/[.,]/}; $(classification_script '' "run$i" 2)
                echo \$(((\${EPOCHREALTIME/[.,]/} - from) / 1000)) >>relion.ms" -c20 --gres=gpu:4 --wait)
            [[ -s run$i/run_it002_data.star ]] || die "RELION failed in job $id"
        done
    done
    spread=$(sort -n "$RIG/clusters/whole-stock/work/relion.ms" | awk 'NR == 1 {low = $1} END {printf "%.0f", ($1 / low - 1) * 100}')
    row 'RELION run time / stock' "$(median_of cryo relion.ms) / $(median_of stock relion.ms) ms" \
        "$(ratio "$(median_of cryo relion.ms)" "$(median_of stock relion.ms)")" x 1.01
    row "  stock's slowest run over its fastest" '' "$spread" % ''
}

# Each job works on the GPUs that it asked for, on its first node, for as long as the others.
compare_gpus() {
    local kind i gpus
    for kind in stock cryo; do
        cluster_use "whole-$kind"
        for ((i = 0; i < 90; i++)); do
            gpus=$((1 << i % 3))
            submit "$RIG/fakes/cryosparcw run --then sleep $((2 + i % 5))" --hold -J "$gpus" "-n$((6 * gpus))" "--gres=gpu:$gpus"
        done | xargs scontrol release
        sleep 3
        for ((i = 0; i < 100; i++)); do
            squeue -h -t running -o %j | awk '{all += $1} END {print all + 0}'
            sleep 0.25
        done >working
        [[ -n $(squeue -h -t pending) ]] || die 'the queue ran dry'
        row "GPUs doing work, of 12, $kind" '' "$(awk '{all += $1} END {print all / NR / 12 * 100}' working)" % ''
        cancel_all_jobs
    done
}

bench_throughput() {
    local kind
    for kind in stock cryo; do cluster_start "whole-$kind" "$kind" three; done
    reset_gpus
    nvml_settings >"$CLUSTER/cryo.json"
    compare_sbatch
    compare_relion
    compare_gpus
    for kind in stock cryo; do cluster_use "whole-$kind" && cluster_stop; done
}
