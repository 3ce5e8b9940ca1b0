# For tests in which a job that computes must get no verdict. If other work on the machine takes the
# job's cores, `starved` is the right verdict, so these tests accept it then, and only then.

# The CPU seconds that the machine has spent on anything but this test's own commands.
others_cpu_s() {
    awk -v hz="$(getconf CLK_TCK)" '/^cpu / { busy = $2 + $3 + $4 + $7 + $8 + $9 }
        FILENAME != "/proc/stat" { sub(/.*\) /, ""); own = $12 + $13 + $14 + $15 }
        END { print (busy - own) / hz }' /proc/stat "/proc/$$/stat"
}

# Call it just before the job is submitted.
start_measuring_load() {
    LOAD_BEFORE_S=$(others_cpu_s)
}

# verdicts_of ID   Prints the verdicts of a job that has just ended, as a JSON array.
# It leaves out `starved` if the kernel has counted half a window of CPU time for other work.
verdicts_of() {
    jq -c "($(others_cpu_s) - $LOAD_BEFORE_S - .used.cpu_s >= .window_s / 2) as \$was_busy |
        .verdicts | map(select(\$was_busy and .verdict == \"starved\" and .action == \"warn\" | not))" "cryo-$1.json"
}

# completes_with_no_verdict ID   The job must also have lasted three windows.
completes_with_no_verdict() {
    wait_for_end "$1" 600
    is "$(job_field "$1" JobState) $(verdicts_of "$1") $(report_of "$1" '.updated_s >= 3 * .window_s')" 'COMPLETED [] true' ||
        fail "$(grep -v heartbeat "slurm-$1.out" | tail)"
}
