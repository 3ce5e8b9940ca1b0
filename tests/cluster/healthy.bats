#!/usr/bin/env bats
# Healthy jobs that ask for `cancel`, and span at least three windows. RELION's are in relion.bats.
# Runs alone.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watched

CANCEL=(--cryo-stall=2s --cryo-on-stall=cancel)
# shellcheck disable=SC2034 # for setup
SETTINGS='"gpu_deadline": "1s"'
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

# one_by_one SCRIPT-TEXT...   For jobs that would starve each other.
one_by_one() {
    local script
    for script; do
        ids=()
        healthy "$script" && get_no_verdict || return
    done
}

@test "silent computing, in the batch step, under a waiting srun, or detached" {
    one_by_one "$WORK compute 7" "srun $WORK compute 7" "setsid -f $WORK compute 7; sleep 7"
}

@test "many short children" {
    one_by_one 'while ((SECONDS < 7)); do /bin/true; done'
}

@test "idle CPUs, with new lines, a redrawn bar, or a slow read, write or copy" {
    for mode in count write read; do healthy "$WORK $mode 7"; done
    healthy 'for i in {1..14}; do printf "\r$i/14 ~~(,_,\">"; sleep 0.5; done'
    healthy 'for i in {1..14}; do head -c 9000 /dev/zero >part.$i; sleep 0.5; done'
    healthy 'for i in {1..14}; do dd bs=100 count=1 status=none; sleep 0.5; done </bin/bash >copy'
    get_no_verdict
}

@test "logs that are truncated, rotated, huge or binary" {
    healthy 'exec >>cut.log; for i in {1..14}; do : >cut.log; echo "movie $i"; sleep 0.5; done'
    healthy 'for i in {1..14}; do exec >turn.log; echo "movie $i"; sleep 0.5; mv turn.log turn.old; done'
    healthy 'truncate -s 50G huge.log; exec >>huge.log; for i in {1..14}; do echo "movie $i"; sleep 0.5; done; rm huge.log'
    healthy 'for i in {1..14}; do head -c 40 /dev/urandom; sleep 0.5; done'
    get_no_verdict
}

@test "progress that shows only in --cryo-log, which something else writes" {
    healthy "$WORK idle 8" --cryo-log=outside.log
    for i in {1..24}; do echo "movie $i" >>outside.log && sleep 0.4; done
    get_no_verdict
}

@test "small files that come and go between samples" {
    healthy 'for i in {1..16}; do echo "iteration $i" >>own.log; sleep 0.5; done'
    healthy 'for i in {1..16}; do echo "heartbeat at $(date)"; echo "movie $i" >$i.star; sleep 0.5; done'
    healthy 'for i in {1..6}; do printf .; sleep 0.6; printf .; sleep 0.6; echo heartbeat; done'
    are_not_acted_on
}

@test "a busy GPU, under idle CPUs or a CUDA wait" {
    healthy "$(on_gpu busy 90 "$WORK idle 7")" --gres=gpu:1 -w g1
    healthy "$(on_gpu busy 90 "$WORK cuda-wait 7")" --gres=gpu:1 -w g1
    get_no_verdict
}

@test "work on a GPU that it was not given" {
    healthy "CUDA_VISIBLE_DEVICES=3; $(on_gpu busy 90 "$WORK idle 7")" --gres=gpu:1
    get_no_verdict
}

@test "a GPU that is unreadable, shared with a stranger, or behind a hung driver" {
    local state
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

@test "a GPU with no NVML at all" {
    rm "$NVML/nvml.so"
    healthy "$WORK idle 7" --gres=gpu:1
    are_not_acted_on
    contains "$(<"slurm-${ids[0]}.out")" 'its GPUs may be working (NVML cannot be loaded'
}

@test "a task farm that loses one task while the rest compute" {
    write_script task 'if ((SLURM_PROCID == 1)); then kill -KILL $$; fi' "exec $RIG/fakes/workload compute 7"
    healthy 'srun ./task || true' -n2
    get_no_verdict
}

@test "an idle Live worker, and a job with --cryo-stall=off" {
    local id
    as_user mkdir J7
    echo '{"job_type": "class_2D_streaming"}' >J7/job.json
    ids+=("$(submit "$WORK deadlock 7" --cryo-type=rtp_worker "${CANCEL[@]}")")
    ids+=("$(submit "$WORK deadlock 7 >J7/job.log" "${CANCEL[@]}")")
    get_no_verdict
    ends_as COMPLETED 0 "$(submit "$WORK deadlock 7" --cryo-stall=off --cryo-on-stall=cancel)"
}

@test "a suspended job" {
    healthy "$WORK count 12"
    wait_until 30 grep -qs 'iteration 2' "slurm-${ids[0]}.out"
    scontrol suspend "${ids[0]}"
    sleep 7
    scontrol resume "${ids[0]}"
    get_no_verdict
}

@test "eight silent windows of computing are busy-silent, which ends nothing" {
    healthy "$WORK compute 19"
    are_not_acted_on
    is "$(report_of "${ids[0]}" '.verdicts | map(.verdict, .at_s >= 16) | join(" ")')" 'busy-silent true'
}
