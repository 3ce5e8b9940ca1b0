#!/usr/bin/env bats
# Lanes, plain scripts and mixed ones: what may be done to each.
# shellcheck disable=SC2016,SC2154

load common

setup_file() {
    cluster_start stock stock varied
    cluster_start ours cryo varied
    for name in stock ours; do
        cluster_use "$name"
        echo 'srun simulate' >ranks.env
        echo ': "${SLURM_MEM_PER_CPU?}"' >memory.env
        write_script launch 'exec srun "$@"'
    done
}

setup() {
    cluster_use ours
    configure '{}'
}

# runs_as_on_stock SCRIPT-TEXT SBATCH-OPTION...   As many tasks and programs, and no less memory.
runs_as_on_stock() {
    local stock key wanted=
    stock=$(on_stock observe "$@")
    contains "$stock" exit=0:0 || return
    for key in tasks runs; do wanted+=" $key=$(value_in "$stock" "$key")"; done
    gives "$wanted" "$@" || return
    (($(value_in "$(shape_of "job-$job.txt")" mem) >= $(value_in "$stock" mem))) || fail "less memory for: $*"
}

@test "ranks that start where the scanner cannot see all run" {
    local script
    for script in '. ./ranks.env' './launch relion_refine_mpi --j 2' 'eval "$(cat ranks.env)"' 'bash <ranks.env' \
        $'shopt -s expand_aliases\nalias go=srun\ngo simulate' 'read -r start rest <ranks.env; $start simulate' \
        'echo simulate | xargs srun' 'trap ". ./ranks.env" EXIT'; do
        runs_as_on_stock "relion_refine --o first; $script" -n3 -c6 --gres=gpu:2
        contains "$(admin_comment "$job")" 'its script is not fully understood, because '
    done
}

@test "a job with no -n runs as many tasks as Slurm would have found for it" {
    local room=()
    # Later releases give each task of a step the job's -c, so two tasks need room for that.
    (($(slurm_major) < 23)) || room=(--mincpus=4)
    runs_as_on_stock 'srun MotionCor2_1.6.4_Cuda118' -N1-3 --gres=gpu:1
    runs_as_on_stock 'srun MotionCor2_1.6.4_Cuda118' --gpus=8
    runs_as_on_stock 'srun --ntasks-per-node=2 topaz extract' -c2 --gres=gpu:2 "${room[@]}"
    runs_as_on_stock 'topaz extract; ./launch --ntasks-per-node=2 simulate' -c2 --gres=gpu:2 "${room[@]}"
    runs_as_on_stock 'topaz extract; ./launch -c3 simulate' -c3 --gres=gpu:2
    runs_as_on_stock 'for i in $(seq $SLURM_TASKS_PER_NODE); do topaz extract; done' --gres=gpu:2 --cpus-per-gpu=2
    runs_as_on_stock 'topaz extract; seq $SLURM_TASKS_PER_NODE | xargs -n1 simulate' -p smt --gres=gpu:1
}

@test "steps that take only their own CPUs keep their memory" {
    gives 'cpus=4 runs=3' 'relion_refine; ./launch -c $SLURM_CPUS_PER_TASK --mem-per-cpu=4G simulate' -n2 -c2 --gres=gpu:2 --mem-per-cpu=4G
    gives 'cpus=1 mem=8192' 'srun -n1 --exact topaz extract; simulate' -N1 --gres=gpu:4 --mem-per-cpu=8G
}

@test "a mixed job keeps its CPUs and its nodes" {
    gives 'cpus=12 runs=5' 'topaz extract; for i in 1 2 3 4; do simulate & done; wait' -c12 --gres=gpu:1
    gives 'nodes=2 runs=3' 'cryodrgn train_vae; srun simulate' -N2 --gres=gpu:1
    gives 'nodes=2 all_gpus=8' 'cryodrgn train_vae; simulate' --gpus=8
    gives 'nodes=2 cpus=30' 'mpirun relion_refine_mpi; simulate' -n5 -c6 --gres=gpu:4
    configure '{"allow_multi_node": false}'
    gives 'nodes=2' 'mpirun relion_refine_mpi; simulate' -N2 --gres=gpu:1
}

@test "a job that Slurm would spread for the sake of its --gpus is not refused" {
    local options stock
    for options in '--ntasks-per-node=3 --gpus=8' '-n3 --ntasks-per-node=3 --gpus=8' '-n6 --ntasks-per-node=3 --gpus=12' \
        '-n1 --gpus=8 --exclusive'; do
        read -ra options <<<"$options"
        stock=$(on_stock observe 'topaz extract; simulate' "${options[@]}")
        # Releases differ in which of these they spread, so the refusal is left to Slurm.
        lacks "$(observe 'topaz extract; simulate' "${options[@]}")" 'error: cryo: '
        if [[ $stock != *exit=0:0 ]]; then continue; fi
        is_kept relion_refine_mpi "${options[@]}"
    done
}

@test "a mixed job is kept on a node that holds it, raised, and cut only where Slurm would refuse it" {
    on_stock gives 'nodes=2' 'cryodrgn train_vae; simulate' -n12 --gres=gpu:2
    gives 'nodes=1 tasks=12 cpus=12' 'cryodrgn train_vae; simulate' -n12 --gres=gpu:2
    gives 'tasks=2 cpus=8 mem=2000 runs=3' 'cryodrgn train_vae; srun simulate' -n2 --gres=gpu:2
    is "$(job_variable "$job" SLURM_MEM_PER_CPU)" 250
    gives 'cpus=20 mem=24000' 'cryodrgn train_vae; simulate' -c24 --gres=gpu:1
    refuses 'has 4; ask for 4 or fewer' 'cryodrgn train_vae; simulate' --gres=gpu:8
}

@test "the record and explain name the first command that made a script mixed, and the way out" {
    local script='module load x; cryodrgn train_vae; /opt/lab/simulate; other'
    gives 'cpus=16' "$script; true" -c16 --gres=gpu:1
    contains "$(admin_comment "$job")" 'not fully understood, because simulate ' --cryo-cpus-per-gpu
    is "$(cryoctl explain --json -c16 --gres=gpu:1 --wrap "$script" | jq -r '.script + " " + .mixed_by')" 'mixed simulate'
}

@test "a ratio that someone chose holds for a mixed job's CPUs per task" {
    local script='cryodrgn train_vae; srun simulate'
    gives 'tasks=2 cpus=6 mem=16002 runs=3' "$script" -n2 -c8 --gres=gpu:1 --cryo-cpus-per-gpu=6
    configure '{"ceiling": 4, "job_types": {"light": {"cpus_per_gpu": 2}}}'
    gives 'tasks=2 cpus=4 runs=3' "$script" -n2 -c8 --gres=gpu:1
    gives 'tasks=2 cpus=2 runs=3' "$script" -n2 -c8 --gres=gpu:1 --cryo-type=light
}

@test "a site can name harmless commands, and only --cryo-app=cryosparc makes a lane" {
    gives 'cpus=16' simulate -c16 --gres=gpu:1 --cryo-app=cryodrgn
    gives 'cpus=5' simulate -c16 --gres=gpu:1 --cryo-app=cryosparc
    configure '{"harmless_commands": ["simulate"]}'
    gives 'cpus=5' 'cryodrgn train_vae; simulate' -c16 --gres=gpu:1
}

@test "a script that only adds everyday commands is plain, and a lane stays a lane" {
    gives 'tasks=1 cpus=5' 'set -euo pipefail; module purge; out=run_$SLURM_JOB_ID; mkdir -p "$out"; cd "$out"
        echo "on $(hostname) with $SLURM_NTASKS tasks"; for k in 1 2; do topaz extract "$k" 2>&1 | tee -a log; done' -n16 --gres=gpu:1
    gives 'nodes=1 tasks=1 cpus=20' "simulate >/dev/null; : >site.rc; . ./site.rc; $CRYOSPARC" -n24 --gres=gpu:4
    gives 'cpus=5 mem=8000' ". ./memory.env; $CRYOSPARC" -c8 --gres=gpu:1
    gives 'nodes=1 cpus=20 runs=1' "srun --cryo-explain --cryo-trace $CRYOSPARC" -n24 --gres=gpu:4
}

@test "a cryo-EM name alone does not make a cryo-EM job" {
    is_untouched 'cryodrgn --help >/dev/null; simulate' -n24 --gres=gpu:4
    is_untouched 'function relion_setup { :; }; relion_setup; simulate' -n24 --gres=gpu:4
    is_untouched 'refine3d --input a.json || simulate' -n24 --gres=gpu:4
}

@test "a lane that reads its task count keeps it, cut only to fit" {
    local script='export OMP_NUM_THREADS=$SLURM_NTASKS; '$CRYOSPARC
    gives 'nodes=1 tasks=12 cpus=12' "$script" -n12 --gres=gpu:1
    gives 'nodes=1 tasks=20 cpus=20 mem=24000' "$script" -n24 --gres=gpu:4
    is "$(job_variable "$job" SLURM_NTASKS)" 20
    gives 'nodes=1 tasks=4 cpus=16' "$script" -n4 --gres=gpu:4
}

@test "a job that takes all of a node's memory is not cut" {
    gives 'cpus=16' "$CRYOSPARC" -c16 --gres=gpu:1 --mem=0
    gives 'cpus=16' "$CRYOSPARC" -c16 --gres=gpu:1 --mem=500G
}

@test "a script past the work budget is left alone, and its record says why" {
    local id
    {
        printf '#!/bin/bash\nY=%031000d\nnice %032750d $(' 0 0
        printf '$Y;%.0s' {1..400000}
        printf ')\n%s\n' "$CRYOSPARC"
    } >slow.sh
    id=$(as_user sbatch --parsable --hold -n24 --gres=gpu:4 slow.sh)
    is "$(squeue -h -j "$id" -o %C)" 24
    contains "$(admin_comment "$id")" 'takes too much work to read'
    scancel "$id"
}
