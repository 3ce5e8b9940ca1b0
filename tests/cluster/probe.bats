#!/usr/bin/env bats
# cryo-gpu-probe on the fake NVML, and cryo-stacks on real processes. Neither needs Slurm.
# shellcheck disable=SC2154

load common

setup() {
    CLUSTER=$BATS_TEST_TMPDIR
    PATH=$RIG/libexec/slurm-cryo:$PATH
    reset_gpus
}

teardown() {
    [[ -z ${target:-} ]] || kill -KILL "$target"
}

probe() {
    cryo-gpu-probe "--library=$NVML/nvml.so" "$@"
}

waits_in_cuda() {
    [[ $(cryo-stacks look 1000 <<<"$target $target") == *cudaStreamSynchronize* ]]
}

every_state() {
    echo 'busy 41:60 42:0' >"$NVML/gpu.0"
    echo lost >"$NVML/gpu.2"
    echo unsupported >"$NVML/gpu.3"
}

@test "it gives each GPU's identity, memory, use and processes, and null for what it cannot read" {
    every_state
    is "$(probe | jq -c '.gpus[0] | [.pci, .uuid[:12], .device, .memory_mb, .used_mb, .percent, (.processes[] | [.[] + 0])]')" \
        '["0000:1a:00.0","GPU-0000001a","/dev/nvidia2",11264,6000,90,[41,3000,60],[42,3000]]'
    is "$(probe | jq -c '[.gpus[1:][] | [.percent, .is_lost]]')" '[[0,null],[null,true],[null,null]]'
}

@test "it lists the job's GPUs, by index or UUID" {
    is "$(CUDA_VISIBLE_DEVICES=3,GPU-0000003b probe | jq -c '[.gpus[].index]')" '[1,3]'
    is "$(CUDA_VISIBLE_DEVICES=3 probe --all | jq '.gpus | length')" 4
}

@test "a fake that is built on NVIDIA's own nvml.h reads the same" {
    local ours
    [[ -e $RIG/fakes/nvml-real.so ]] || skip 'nvml.h was not found'
    every_state
    ours=$(probe)
    contains "$ours" GPU-0000001a
    cp "$RIG/fakes/nvml-real.so" "$NVML/nvml.so"
    is "$(probe)" "$ours"
}

@test "a hung, driverless or missing NVML is named" {
    echo hung >"$NVML/init"
    run -1 probe --deadline=1s
    contains "$output" 'NVML did not answer within 1s'
    wait_until 30 helpers_number exe 0
    echo nodriver >"$NVML/init"
    run -1 probe
    contains "$output" 'NVML cannot start: Driver Not Loaded'
    run -1 cryo-gpu-probe --library=/nowhere.so
    contains "$output" 'NVML cannot be loaded'
}

@test "a running program that has neither MPI nor CUDA is never stopped" {
    ! ptrace_is_limited || skip 'ptrace is limited here'
    yes >/dev/null 3>&- &
    target=$!
    wait_until 30 grep -qx yes "/proc/$target/comm"
    is "$(cryo-stacks look 1000 <<<"$target $target" | jq .look) $(cryo-stacks stacks 1000 <<<"$target $target" | jq -c .stacks)" '2 []'
}

@test "a tracer that is killed at any moment never leaves its target stopped" {
    local tries tracer ending killed=0
    ! ptrace_is_limited || skip 'ptrace is limited here'
    "$RIG/fakes/workload" cuda-wait 300 >/dev/null 3>&- &
    target=$!
    wait_until 30 waits_in_cuda
    yes "$target $target" | head -n 4000 >"$CLUSTER/threads"
    # cryo-stacks exits early if a snapshot misses the CUDA wait, so count only those that were killed.
    for ((tries = 0; killed < 40 && tries < 200; tries++)); do
        cryo-stacks look 9000 <"$CLUSTER/threads" &
        tracer=$! ending=0
        sleep "0.0$((10 + killed))" # not a wait: each kill comes at a different moment
        kill -KILL "$tracer" || true
        wait "$tracer" || ending=$?
        ((ending != 128 + 9)) || killed=$((killed + 1))
        wait_until 30 grep -q '^State:.R' "/proc/$target/status"
    done
    is "$killed" 40
}
