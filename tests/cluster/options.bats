#!/usr/bin/env bats
# The --cryo-* options, from the command line to the node, and what is installed.
# shellcheck disable=SC2016,SC2154

load common

setup_file() {
    cluster_start ours cryo three
}

setup() {
    cluster_use ours
}

@test "sbatch, srun and salloc list the options" {
    for client in sbatch srun salloc; do
        run -0 "$client" --help
        contains "$output" --cryo-{app=,type=,cpus-per-gpu=,min-vram=,explain,bind=,stall=,on-stall=}
    done
}

@test "a bad value fails at sbatch with the accepted forms, and nothing is queued" {
    run ! submit "$CRYOSPARC" --cryo-stall=banana
    contains "$output" 'cryo: --cryo-stall=banana is not valid' off 90s 15m 1.5h HH:MM:SS
    run ! submit $'#SBATCH --cryo-on-stall=explode\n'"$CRYOSPARC"
    contains "$output" 'use warn, cancel, requeue or signal:NAME'
    queue_is_empty
}

@test "a size under 1,000 with no unit is refused with its likely spelling, but 0 is no request" {
    run ! submit "$CRYOSPARC" --gres=gpu:1 --cryo-min-vram=24
    contains "$output" 'write --cryo-min-vram=24G'
    run ! as_user srun --cryo-cache=ram:40 true
    contains "$output" 'write --cryo-cache=ram:40G'
    queue_is_empty
    gives 'gpus=1' "$CRYOSPARC" --gres=gpu:1 --cryo-min-vram=0
}

@test "options in #SBATCH lines reach the filter and the node, even with --export=NONE" {
    local id
    for export in ALL NONE HOME; do
        run -0 submit "#SBATCH --cryo-app=relion --cryo-explain
#SBATCH --cryo-stall 1:30 --cryo-on-stall=cancel --cryo-bind=off,verbose
true" "--export=$export" --gres=gpu:1
        contains "${lines[0]}" 'sbatch: cryo: relion: ' 'cpus 1 -> 4'
        id=${lines[1]}
        wait_for_end "$id"
        is "$(report_of "$id" '[.app, .window_s, .on_stall, .messages[0].text] | join(" ")')" \
            'relion 90 cancel cryo: not bound: --cryo-bind=off'
    done
}

@test "--cryo-explain says why a job is not cryo-EM, and the job is told too" {
    run -0 submit true --cryo-explain --cryo-stall=1h
    contains "${lines[0]}" 'cryo: left to Slurm: it runs no known cryo-EM program'
    wait_for_end "${lines[1]}"
    contains "$(<"slurm-${lines[1]}.out")" "cryo: this job's --cryo options are ignored, except in srun steps"
}

@test "a job that is not cryo-EM gets no warning about options that work for any job" {
    run -0 submit true --cryo-explain --cryo-min-vram=0 --cryo-cache=ram:1M
    wait_for_end "${lines[1]}"
    lacks "$(<"slurm-${lines[1]}.out")" 'except in srun steps'
}

@test "a job's steps inherit its options, and a job that it submits does not" {
    local child
    gives 'runs=1' "srun $CRYOSPARC; sbatch --parsable --wrap 'env >child.env' >child.id" \
        --cryo-app=cryosparc --cryo-bind=off,verbose
    is "$(grep -c 'cryo: not bound' "slurm-$job.out")" 2
    child=$(<child.id)
    wait_for_end "$child"
    is "$(admin_comment "$child")" ''
    is "$(grep -E '^[A-Z_]*(SLURM_CRYO|_cryo_)' child.env)" ''
    [[ ! -e cryo-$child.json ]]
}

@test "without the filter, the node recognises CryoSPARC and RELION by itself" {
    cluster_start spank-only spank three
    gives 'runs=1' "$CRYOSPARC"
    is "$(report_of "$job" .app)" cryosparc
    gives 'runs=1' '`which relion_refine` --j 1'
    is "$(report_of "$job" '.app + " " + .type')" 'relion relion_refine'
}

@test "without the filter, a node audits unless it has a cryo.json" {
    cluster_start no-filter spank three
    [[ ! -e $CLUSTER/cryo.json ]] || skip 'this machine has a cryo.json of its own'
    gives 'runs=1' "$CRYOSPARC"
    is "$(report_of "$job" .mode)" audit
    echo '{"on_stall": "cancel"}' >"$CLUSTER/cryo.json"
    gives 'runs=1' "$CRYOSPARC"
    is "$(report_of "$job" '.mode + " " + .on_stall')" 'enforce cancel'
}

@test "config= in plugstack.conf names the node's settings" {
    cluster_create elsewhere cryo three
    echo '{"stall": "7m"}' >"$CLUSTER/other.json"
    sed -i "s|\$| config=$CLUSTER/other.json|" "$CLUSTER/plugstack.conf"
    cluster_boot
    gives 'runs=1' "$CRYOSPARC"
    is "$(report_of "$job" .window_s)" 420
}

@test "the plugins export only what Slurm needs" {
    is "$(nm -DP --defined-only "$RIG/lib/slurm-cryo/job_submit_cryo.so" | cut -d' ' -f1 | sort | xargs)" \
        'fini init job_modify job_submit plugin_name plugin_type plugin_version'
    is "$(nm -DP --defined-only "$RIG/lib/slurm-cryo/spank_cryo.so" | cut -d' ' -f1 |
        grep -vE '^(slurm_spank_|spank_plugin_version)' | sort | xargs)" 'plugin_name plugin_type plugin_version'
    is "$(nm -DP --defined-only "$RIG/lib/slurm-cryo/cryo_stepd.so" | cut -d' ' -f1)" cryo_stepd_hooks
}

@test "sbatch loads only the small plugin, which needs no Jansson" {
    run -0 env LD_DEBUG=files sbatch --test-only --wrap=true
    contains "$output" spank_cryo.so
    lacks "$output" cryo_stepd.so
    lacks "$(ldd "$RIG/lib/slurm-cryo/spank_cryo.so")" jansson
}

@test "the library for machines without namespaces keeps Slurm's daemons and srun on loopback" {
    local before
    before=$(ss -Hltn | awk '{print $4}' | sort)
    export LD_PRELOAD=$RIG/rig/loopback.so
    cluster_start shimmed stock three
    is "$(srun -n1 ss -Hltn | awk '{print $4}' | sort | comm -13 <(echo "$before") - | sed 's/:[0-9]*$//' | sort -u)" 127.0.0.1
}
