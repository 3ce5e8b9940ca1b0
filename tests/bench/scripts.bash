# Times the slowest scripts that we know of, in the scanner alone and in slurmctld.
# shellcheck source=tests/bench/filter.bash
source "$BENCH/filter.bash"

# A long variable, expanded 400,000 times.
# shellcheck disable=SC2016
write_stalling_job() {
    printf '#!/bin/bash\nY=%031000d\nnice %032750d $(' 0 0
    printf '$Y;%.0s' {1..400000}
    printf ')\ncryosparcw run\n'
}

write_long_job() {
    echo '#!/bin/bash'
    seq -f 'MotionCor2 -InTiff Movies/%g.tiff -OutMrc out.mrc -Gpu 0' 68000
}

# time_in_controller NAME WRITER   The median of five submissions.
time_in_controller() {
    "$2" >"$RIG/job.sh"
    for _ in {1..5}; do sbatch --quiet --hold -n24 --gres=gpu:4 "$RIG/job.sh"; done
    row "in slurmctld, $1" "$(($(stat -c %s "$RIG/job.sh") / 1024)) kB" "$(ratio "$(median_us scripts)" 1000)" ms 50
    rm "$CLUSTER/times"
}

bench_scripts() {
    local stage ms target detail
    { "$RIG/bench/slow" "${SEARCH_SECONDS:-30}" || true; } | while IFS=$'\t' read -r stage ms target detail; do
        row "scan, $stage" "${detail%%;*}" "$ms" ms "$target"
    done
    timed_controller scripts cryo 8
    time_in_controller 'a script made to stall it' write_stalling_job
    time_in_controller 'the longest script' write_long_job
    cluster_stop
}
