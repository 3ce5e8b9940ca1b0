#!/usr/bin/env bats
# --cryo-cache: the memory that the filter adds, the directory, and its removal.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

RAM=(--mem=1000M --cryo-cache=ram:500M)

setup_file() {
    cluster_create ours cryo three
    sed -i 's/^AuthInfo=.*/&,cred_expire=8/' "$SLURM_CONF"
    cluster_boot
}

setup() {
    cluster_use ours
    FILL="$RIG/fakes/$CRYOSPARC"$'\n''mkdir -p "$CRYO_CACHE_DIR/a/b"; echo data >"$CRYO_CACHE_DIR/a/b/stack"; echo "$CRYO_CACHE_DIR" >"cache-$SLURM_JOB_ID"'
}

teardown() {
    cancel_all_jobs
    configure '{}'
    no_node_is_drained
}

# start_filled MORE-SCRIPT [SBATCH-OPTION...]   Sets $id and $cache.
start_filled() {
    id=$(submit "$FILL; $1" "${RAM[@]}" "${@:2}")
    wait_until 30 test -s "cache-$id"
    cache=$(<"cache-$id")
}

is_swept() {
    [[ -z $(ls -A "${cache%/*}") ]]
}

@test "a RAM cache adds to the job's memory, and is a private tmpfs directory that its steps share" {
    gives 'mem=1500' "$CRYOSPARC"'; stat -fc %T "$CRYO_CACHE_DIR"; stat -c "%a %U" "$CRYOSPARC_SSD_PATH" "$CRYO_CACHE_DIR/.."
        echo shared >"$CRYO_CACHE_DIR/note"; srun sh -c "cat \$CRYO_CACHE_DIR/note"; cat "$CRYO_CACHE_DIR/note"' "${RAM[@]}"
    is "$(tail -n +3 "slurm-$job.out" | xargs)" "tmpfs 700 $(job_user) 711 $(id -un) shared shared"
    contains "$(admin_comment "$job")" 'memory 1000M -> 1500M (with a RAM cache of 500M)'
    is "$(report_of "$job" '[.asked.memory_mb, .given.memory_mb, .cache.reserved_mb] | join(" ")')" '1000 1500 500'
}

@test "it is added to every way of asking for memory, and a later srun still runs" {
    local cache=--cryo-cache=ram:600M
    gives 'mem=24600 cpus=20' "srun $CRYOSPARC" -n24 --gres=gpu:4 "$cache"
    gives 'mem=4600 runs=1' "srun $CRYOSPARC" --gres=gpu:2 --mem-per-gpu=2000M "$cache"
    gives 'mem=3600 runs=3' 'srun --mem-per-cpu=1000M relion_refine_mpi' -n3 --gres=gpu:1 --mem-per-cpu=1000M "$cache"
    gives 'mem=4600 runs=3' 'srun relion_refine_mpi' -n3 --gres=gpu:2 --mem-per-gpu=2000M "$cache"
    gives 'mem=512000' "$CRYOSPARC" --mem=0 "$cache"
    configure '{"job_types": {"big": {"min_mem": "5000M"}}}'
    gives 'mem=5600' "$CRYOSPARC" --mem=100M --cryo-type=big "$cache"
}

@test "what no node could hold is refused, and so is a size that is none" {
    refuses 'a RAM cache of 400G beside 200G of memory, but the most that a node can give it is 500G' "$CRYOSPARC" --mem=200G --cryo-cache=ram:400G
    contains "$(observe "$CRYOSPARC" --cryo-cache=ram)" refused 'ram:SIZE'
}

@test "it is gone after success, failure, scancel and a timeout" {
    start_filled true
    wait_until 30 is_swept
    start_filled 'exit 3'
    wait_until 30 is_swept
    start_filled 'sleep 300'
    scancel "$id"
    wait_until 30 is_swept
    start_filled 'sleep 300'
    scontrol update "JobId=$id" EndTime=now+1
    wait_until 90 is_swept
    wait_until 30 job_is "$id" TIMEOUT
}

@test "a requeued job starts again with an empty one" {
    id=$(submit 'ls -A "$CRYO_CACHE_DIR" | wc -l >>"found-$SLURM_JOB_ID"'"; $FILL; ((SLURM_RESTART_COUNT)) || sleep 300" "${RAM[@]}")
    wait_until 30 test -s "cache-$id"
    cache=$(<"cache-$id")
    scontrol requeue "$id"
    wait_until 30 is_swept
    wait_for_end "$id"
    is "$(xargs <"found-$id")" '0 0'
    wait_until 30 is_swept
}

@test "after a killed slurmstepd any later job sweeps it, but never one whose job lives" {
    local living
    start_filled 'sleep 300'
    living=$cache
    start_filled 'echo $PPID $$ >stepd; exec sleep 300'
    wait_until 30 test -s stepd
    xargs kill -KILL <stepd
    test -e "$cache/a/b/stack"
    gives 'runs=1' simulate
    wait_until 30 test ! -e "$cache"
    is "$(find "${cache%/*}" -mindepth 1 -maxdepth 1 -type d | wc -l) $(<"$living/a/b/stack")" '1 data'
}

@test "links lose nothing outside, and neither modes nor depth keep it" {
    as_user mkdir precious && as_user touch precious/movie
    start_filled 'cd "$CRYO_CACHE_DIR"; ln -s "$OLDPWD/precious" link; ln -s "$OLDPWD/precious/movie" a/b/file
        chmod 0 a/b a; for ((i = 0; i < 300; i++)); do mkdir deep && cd deep; done; chmod 500 "$CRYO_CACHE_DIR"'
    wait_until 30 is_swept
    is "$(ls precious)" movie
}

@test "ssd needs cache.ssd, and a job whose cache cannot be made is told and runs" {
    gives 'runs=1 mem=1000' "$CRYOSPARC" --mem=1000M --cryo-cache=ssd
    contains "$(<"slurm-$job.out")" "cryo: this job runs without a cache: this node's cryo.json names no cache.ssd"
    is "$(job_variable "$job" CRYO_CACHE_DIR)" ''
    configure "{\"cache\": {\"ssd\": \"$CLUSTER/ssd\"}}"
    gives 'runs=1' "$CRYOSPARC" --cryo-cache=ssd
    contains "$(<"slurm-$job.out")" "$CLUSTER/ssd: No such file"
    mkdir -m 1777 "$CLUSTER/ssd"
    gives 'runs=1' "$CRYOSPARC"'; touch "$CRYO_CACHE_DIR/x"' --cryo-cache=ssd
    cache=$(job_variable "$job" CRYOSPARC_SSD_PATH)
    contains "$cache" "$CLUSTER/ssd/slurm-cryo"
    wait_until 30 is_swept
}

@test "it has one path on every node of a job" {
    gives 'nodes=2' 'srun relion_refine_mpi --then printenv CRYO_CACHE_DIR' -N2 -n2 "${RAM[@]}"
    is "$(grep -cxF "$(job_variable "$job" CRYO_CACHE_DIR)" "slurm-$job.out")" 2
}

@test "where no memory is reserved there is no RAM cache, and the reverse" {
    write_script wrapper "srun --cryo-cache=ram:500M $CRYOSPARC"
    gives 'mem=1000' ./wrapper --mem=1000M
    contains "$(<"slurm-$job.out")" 'without a cache: no memory was reserved'
    configure '{"cache": {"ram": "off"}}'
    gives 'mem=1000' "$CRYOSPARC" "${RAM[@]}"
    contains "$(<"slurm-$job.out")" 'switches cache.ram off'
    configure '{"mode": "audit"}'
    gives 'mem=1000' "$CRYOSPARC" "${RAM[@]}"
    contains "$(<"slurm-$job.out")" 'without a cache: in audit mode'
}

@test "the job is warned once when it passes its size, and when the filesystem has less" {
    gives 'runs=1' "$CRYOSPARC"'; cd "$CRYO_CACHE_DIR"; seq 3000 | xargs touch; sleep 2; head -c 30M /dev/zero >stack
        until grep -q "past the 10M" "$SLURM_SUBMIT_DIR/slurm-$SLURM_JOB_ID.out"; do sleep 0.2; done; sleep 4' --mem=1000M --cryo-cache=ram:10M
    is "$(grep -c '^cryo: the RAM cache holds [0-9]*M, past the 10M reserved' "slurm-$job.out") $(report_of "$job" .cache.peak_mb)" '1 30'
    (($(df -m --output=avail /dev/shm | tail -n 1) < 500000)) || skip '/dev/shm is larger than a node'
    gives 'runs=1' "$CRYOSPARC" --mem=1000M --cryo-cache=ram:500000M
    contains "$(<"slurm-$job.out")" 'has room for only'
}

@test "a job that it submits has neither its option nor its directory" {
    write_script child 'echo "child [$CRYO_CACHE_DIR$CRYOSPARC_SSD_PATH]"' "$CRYOSPARC"
    gives 'runs=1' "$CRYOSPARC; sbatch --wait -o child.out child" "${RAM[@]}"
    is "$(head -n 1 child.out)" 'child []'
}
