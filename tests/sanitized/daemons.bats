#!/usr/bin/env bats
# The plugins under ASan and UBSan inside the real daemons, and the filter under TSan.
# shellcheck disable=SC2016,SC2154

load ../cluster/common

SETTINGS='"gpu_types": {"rtx2080ti": {"vram": "11G"}, "rtx3090": {"vram": "24G"}, "a6000": {"vram": "48G"}},
    "partitions": {"cpu": {"cpu_jobs_to": "cpu-spread"}}'

# Slurm's programs are not instrumented, so the runtime must be loaded before they load us.
sanitize() {
    LD_PRELOAD=$("$ASAN_CC" -print-file-name="libclang_rt.asan-$(uname -m).so")${LD_PRELOAD:+:$LD_PRELOAD}
    export LD_PRELOAD ASAN_OPTIONS=log_path=/dev/shm/sanitizer:detect_leaks=0 UBSAN_OPTIONS=log_path=/dev/shm/sanitizer
}

setup_file() {
    cluster_create ours cryo varied
    (sanitize && cluster_boot)
}

setup() {
    cluster_use ours
    reset_gpus
    configure "$(nvml_settings "$SETTINGS")"
}

teardown() {
    local found
    found=$(cat /dev/shm/sanitizer.* 2>/dev/null || true; grep -rh 'runtime error' "$CLUSTER"/{log,work} || true)
    rm -f /dev/shm/sanitizer.*
    is "$found" ''
}

@test "a fault in a helper, built as ours are, would be seen" {
    echo '#include <stdlib.h>
        int main(int n) { return ((char *)malloc(1))[n]; }' | "$ASAN_CC" -w -std=gnu89 -fsanitize=address -xc - "$BATS_TEST_DIRNAME/../harness/findings.c" -o faulty
    run ! env -i ./faulty
    grep -q heap-buffer-overflow /dev/shm/sanitizer.*
    rm /dev/shm/sanitizer.*
    grep -q libclang_rt.asan "/proc/$(<"$CLUSTER/run/slurmctld.pid")/maps"
    for library in "$RIG"/lib/slurm-cryo/*.so; do nm -D "$library" | grep -q __asan_report; done
}

@test "jobs are shaped, refused, placed, cached, watched and ended" {
    local id
    sanitize
    id=$(submit "$WORK deadlock 300" --gres=gpu:1 --cryo-stall=3s --cryo-on-stall=cancel --cryo-trace --export=NONE)
    gives 'cpus=20' "$CRYOSPARC"'; mkdir -p $CRYO_CACHE_DIR/a/b' -n24 --gres=gpu:4 --cryo-cache=ram:1G --cryo-bind=verbose
    gives 'gputype=a6000' "$CRYOSPARC" -p mixed --gres=gpu:1 --cryo-min-vram=40G --cryo-gpu-busy=fail
    gives 'runs=5' 'srun relion_refine_mpi --gpu ""' -n5 -c6 --gres=gpu:4 --mem-per-cpu=1G
    gives 'runs=4' 'srun --cryo-gpu-busy=wait AreTomo_1.2.5_Cuda102' -n4 --gres=gpu:4 --cryo-bind=gpu-per-task
    gives 'partition=cpu-spread' 'cryodrgn train_vae particles.mrcs' -p cpu -n8
    refuses 'has 4' "$CRYOSPARC" --gres=gpu:8
    wait_for_end "$id"
    is "$(job_field "$id" JobState)" CANCELLED
    for command in "report $id" 'advise .' status init doctor place "replay cryo-$id.trace"; do
        # shellcheck disable=SC2086
        cryoctl $command >/dev/null || (($? == 1))
    done
    scontrol reconfigure
    gives 'cpus=8' "$CRYOSPARC" -c2 --gres=gpu:2
    no_node_is_drained
}

@test "each allocation in the filter can fail, and no job is left half rewritten and nothing leaks" {
    run -0 env ASAN_OPTIONS=detect_leaks=1:log_path=stderr "$RIG/harness/filter-address" allocations
    [[ $output =~ ([0-9]+)\ allocations\ failed,\ and\ ([0-9]+)\ jobs ]]
    ((BASH_REMATCH[1] > 40))
    is "$(grep -c 'cryo: out of memory; ' <<<"$output")" "${BASH_REMATCH[2]}"
}

@test "threads submit while the shapes and settings are replaced, with no race" {
    local edits=0 editor
    until [[ -e $BATS_TEST_TMPDIR/finished ]]; do
        nvml_settings "$SETTINGS, \"requeue_limit\": $((edits++ % 12 + 1))" >"$CLUSTER/cryo.new" && mv "$CLUSTER/cryo.new" "$CLUSTER/cryo.json"
        sleep 0.6
    done 3>&- &
    editor=$!
    run setarch -R "$RIG/harness/filter-thread" threads 8
    touch "$BATS_TEST_TMPDIR/finished"
    wait "$editor"
    is "$status" 0
    lacks "$output" ThreadSanitizer
    (($(grep -c 'cryo: settings from' <<<"$output") > 3))
    [[ $output =~ ([0-9]+)\ submissions ]] && ((BASH_REMATCH[1] > 500))
}
