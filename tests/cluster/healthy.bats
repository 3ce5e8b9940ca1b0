#!/usr/bin/env bats
# Healthy jobs with idle CPUs, which ask for `cancel` and last at least three windows.
# Those that keep a core busy are in computing.bats, and real RELION is in relion.bats.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watched

CANCEL=(--cryo-stall=2s --cryo-on-stall=cancel)
ids=()

# healthy SCRIPT-TEXT [SBATCH-OPTION...]
healthy() {
    ids+=("$(submit "$1" --cryo-app=relion "${CANCEL[@]}" "${@:2}")")
}

get_no_verdict() {
    local id
    for id in "${ids[@]}"; do
        ends_as COMPLETED 0 "$id" && is "$(report_of "$id" '.updated_s >= 3 * .window_s')" true || return
    done
}

are_not_acted_on() {
    local id
    for id in "${ids[@]}"; do
        wait_for_end "$id"
        is "$(job_field "$id" JobState) $(report_of "$id" 'all(.verdicts[]; .action == "warn")')" 'COMPLETED true' ||
            fail "$(grep -v heartbeat "slurm-$id.out")" || return
    done
}

@test "new lines, a redrawn bar, and a slow read, write or copy are all progress" {
    for mode in count write read; do healthy "$WORK $mode 7"; done
    healthy 'for i in {1..14}; do printf "\r$i/14 ~~(,_,\">"; sleep 0.5; done'
    healthy 'for i in {1..14}; do head -c 9000 /dev/zero >part.$i; sleep 0.5; done'
    healthy 'for i in {1..14}; do dd bs=100 count=1 status=none; sleep 0.5; done </bin/bash >copy'
    get_no_verdict
}

@test "a log that is truncated, rotated, huge or binary still shows progress" {
    healthy 'exec >>cut.log; for i in {1..14}; do : >cut.log; echo "movie $i"; sleep 0.5; done'
    healthy 'for i in {1..14}; do exec >turn.log; echo "movie $i"; sleep 0.5; mv turn.log turn.old; done'
    healthy 'truncate -s 50G huge.log; exec >>huge.log; for i in {1..14}; do echo "movie $i"; sleep 0.5; done; rm huge.log'
    healthy 'for i in {1..14}; do head -c 40 /dev/urandom; sleep 0.5; done'
    get_no_verdict
}

# log_a_movie_until_the_end ID   Succeeds once the job has ended.
log_a_movie_until_the_end() {
    echo "movie $((++movies))" >>outside.log
    sleep 0.3
    job_is "$1" COMPLETED FAILED CANCELLED
}

@test "new lines in a --cryo-log that something else writes are progress" {
    healthy "$WORK idle 8" --cryo-log=outside.log
    wait_until 120 log_a_movie_until_the_end "${ids[0]}"
    get_no_verdict
}

@test "a job whose small files come and go between samples is not ended" {
    healthy 'for i in {1..16}; do echo "iteration $i" >>own.log; sleep 0.5; done'
    healthy 'for i in {1..6}; do printf .; sleep 0.6; printf .; sleep 0.6; echo heartbeat; done'
    are_not_acted_on
}

@test "a job with a busy GPU gets no verdict" {
    healthy "$(on_gpu busy 90 "$WORK idle 7")" --gres=gpu:1 -w g1
    get_no_verdict
}

@test "work on a GPU that the job was not given counts too" {
    healthy "CUDA_VISIBLE_DEVICES=3; $(on_gpu busy 90 "$WORK idle 7")" --gres=gpu:1
    get_no_verdict
}

@test "a job is only warned if its GPU is unreadable, kept busy by another process, or behind a hung driver" {
    local state
    configure "$(nvml_settings '"gpu_deadline": "1s"')"
    for state in unsupported 'busy 1:90' hung; do
        echo "$state" >"$NVML/gpu.0"
        ids=()
        healthy "$WORK idle 7" --gres=gpu:1
        are_not_acted_on
        is "$(report_of "${ids[0]}" '.verdicts[0] | [.doubt, .evidence.gpu_percent] | tojson')" '["its GPUs may be working",null]'
    done
    is "$(grep -c 'GPUs cannot be watched for now: NVML did not answer within 1s' "slurm-${ids[0]}.out")" 1
    helpers_number cryo-gpu-probe 0
}

@test "a GPU job is only warned if there is no NVML at all" {
    rm "$NVML/nvml.so"
    healthy "$WORK idle 7" --gres=gpu:1
    are_not_acted_on
    contains "$(<"slurm-${ids[0]}.out")" 'its GPUs may be working (NVML cannot be loaded'
}

@test "an idle Live worker, and a job with --cryo-stall=off, get no verdict" {
    local off
    off=$(submit "$WORK deadlock 7" --cryo-stall=off --cryo-on-stall=cancel)
    as_user mkdir J7
    echo '{"job_type": "class_2D_streaming"}' >J7/job.json
    ids+=("$(submit "$WORK deadlock 7" --cryo-type=rtp_worker "${CANCEL[@]}")")
    ids+=("$(submit "$WORK deadlock 7 >J7/job.log" "${CANCEL[@]}")")
    get_no_verdict
    ends_as COMPLETED 0 "$off"
}

@test "a suspended job gets no verdict" {
    healthy "$WORK count 12"
    wait_until 30 grep -qs 'iteration 2' "slurm-${ids[0]}.out"
    scontrol suspend "${ids[0]}"
    sleep 7
    scontrol resume "${ids[0]}"
    get_no_verdict
}

@test "eight silent windows of computing are busy-silent, which ends nothing" {
    configure "$(nvml_settings '"starved_percent": 100')" # starved would come first, and other tests share the cores
    healthy "$WORK compute 22"
    are_not_acted_on
    is "$(report_of "${ids[0]}" '.verdicts | map(.verdict, .at_s >= 16) | join(" ")')" 'busy-silent true'
}
