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
        write_script report-step 'scontrol show step $SLURM_JOB_ID.$SLURM_STEP_ID | grep -oP "TRES=\Kcpu=\d+,mem=\w+"'
        write_script meet 'touch "$SLURM_JOB_ID.$1"; until [[ -e $SLURM_JOB_ID.$2 ]]; do sleep 0.1; done; ./report-step'
        echo '0-1 ./report-step' >two-ranks.conf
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

# steps_of TEXT SBATCH-OPTION...   Runs TEXT from a called file. Prints a line of CPUs and memory for each task of report-step.
steps_of() {
    write_script called 'set -e' "$1"
    gives '' "${PROGRAM:-topaz extract}; ./called" "${@:2}" && grep '^cpu=' "slurm-$job.out"
}

# The memory of the first of those lines.
step_mb() {
    grep -m1 -oP 'mem=\K\w+' <<<"$1" | numfmt --from=iec --to-unit=Mi
}

# steps_lose_nothing TEXT SBATCH-OPTION...   The job is raised, and has as many tasks as on stock Slurm, with no less memory.
steps_lose_nothing() {
    local stock
    stock=$(on_stock steps_of "$@") && steps_of "$@" >steps.txt || return
    contains "$(admin_comment "$job")" 'the floor' || return
    is "$(wc -l <steps.txt)" "$(wc -l <<<"$stock")" || fail "tasks, for: $*" || return
    (($(step_mb "$(<steps.txt)") >= $(step_mb "$stock"))) || fail "less memory, for: $*"
}

@test "ranks that start where the scanner cannot see all run" {
    local script
    for script in '. ./ranks.env' './launch relion_refine_mpi --j 2' 'eval "$(cat ranks.env)"' 'bash <ranks.env' \
        $'shopt -s expand_aliases\nalias go=srun\ngo simulate' 'read -r start rest <ranks.env; $start simulate' \
        'echo simulate | xargs srun' 'trap ". ./ranks.env" EXIT'; do
        runs_as_on_stock "relion_refine --o first; $script" -n3 -c6 --gres=gpu:2
        contains "$(admin_comment "$job")" 'its script is mixed, because '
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

@test "in a raised job, an unread step with its own -c starts as many tasks as it would have" {
    local options
    for options in -c4 -c1 '-n1 -c1' '-uc 2' '--cpus-per-t 2' '--job-name two -J steps --cpus-per-task=2' \
        '-c1 --comment two --ntasks-per-node=2' '-c1 --ntasks-per-core=1'; do
        steps_lose_nothing "srun $options ./report-step" -c4 --gres=gpu:2
    done
    steps_lose_nothing 'srun -c1 ./report-step' -c4 --gres=gpu:2 --mem=4G
    steps_lose_nothing 'srun -c1 ./report-step' -p smt -c2 --gres=gpu:1
    steps_lose_nothing 'unset SLURM_NTASKS SLURM_NPROCS; srun -c4 ./report-step' -c4 --gres=gpu:2
    steps_lose_nothing 'export SLURM_NTASKS=1; srun -c1 ./report-step' -c4 --gres=gpu:2
    # Later releases refuse this step.
    (($(slurm_major) >= 23)) || steps_lose_nothing 'srun -c2 --ntasks-per-gpu=1 ./report-step' -c4 --gres=gpu:2
    steps_lose_nothing 'srun -n1 -c1 srun --overlap -c1 ./report-step' -c4 --gres=gpu:2
    steps_lose_nothing 'srun -c1 --multi-prog two-ranks.conf' -c2 --gres=gpu:2
}

@test "in a raised job, srun's own options are told from its program's, however they are spelt" {
    local options
    for options in '--comment two' '--comment test' '--comm ls' '--task-prolog /bin/true' '--wait 60' '--label --unbuf' \
        '--kill-on-bad-exit' '-K -lJ -n4' '--job-name --multi-prog' '--comment --ntasks-per-node=1'; do
        steps_lose_nothing "srun $options -c1 ./report-step | sed 's/^[0-9]*: //'" -c4 --gres=gpu:2 ||
            fail "after: $options"
    done
    for options in --multiply '--ntasks-per-node=3' -n1 '-c 1'; do
        steps_lose_nothing "srun -c2 ./report-step $options" -c4 --gres=gpu:2
    done
    steps_lose_nothing 'srun --open-mode append -c $SLURM_CPUS_PER_TASK --mem-per-cpu=4G ./report-step' -c2 --gres=gpu:3 --mem-per-cpu=4G
}

@test "in a raised job, srun says how many tasks it chose only where a -c could mean two things" {
    steps_lose_nothing 'srun -c2 ./report-step; srun -n1 -c2 ./report-step; srun -c1 ./report-step; srun ./report-step' -c4 --gres=gpu:2
    is "$(grep -o 'cryo: this step.*' "slurm-$job.out")" \
        "cryo: this step has -c2 and no -n, so it runs as -n2, as it would have before the job's 4 CPUs were raised; give it -n to choose"
}

@test "in a raised job, a step that takes a part of the new CPUs starts as many tasks as it would have" {
    steps_lose_nothing 'srun -c $((SLURM_CPUS_PER_TASK / 2)) ./report-step' -c2 --gres=gpu:2
    steps_lose_nothing 'srun -c $((SLURM_CPUS_ON_NODE / 2)) ./report-step' -c4 --gres=gpu:4
    steps_lose_nothing 'srun -c $(((SLURM_CPUS_ON_NODE + 1) / 2)) ./report-step' -n1 --gres=gpu:2
}

@test "a raised mixed job sees a task count only if it would have on stock Slurm" {
    local options text='echo "cpu=${SLURM_NTASKS-unset} ${SLURM_NPROCS-unset}"'
    for options in '-c4 --gres=gpu:2' '-N1 --gres=gpu:1' '-c2 --gpus=2' '-n1 --gres=gpu:1' '--ntasks-per-node=1 --gres=gpu:1' \
        '--gpus=1 --gpus-per-task=1' '--gres=gpu:2 --cpus-per-gpu=1' '-c2 --gpus-per-node=2 --mem=4G'; do
        read -ra options <<<"$options"
        is "$(steps_of "$text" "${options[@]}")" "$(on_stock steps_of "$text" "${options[@]}")" || fail "for: ${options[*]}"
    done
}

@test "in a raised job, an unread step has no less memory, and keeps no other step waiting" {
    steps_lose_nothing 'srun -n1 --exact ./report-step' -n2 --gres=gpu:2
    steps_lose_nothing 'srun -N1 -n1 --exclusive ./report-step' -n2 --gres=gpu:2
    steps_lose_nothing 'srun -n1 -c4 ./report-step' -n2 -c2 --gres=gpu:2
    PROGRAM=$CRYOSPARC steps_lose_nothing 'srun -c2 ./report-step' -c2 --gres=gpu:2
    steps_lose_nothing 'half="-n1 -c$((SLURM_CPUS_ON_NODE / 2)) --gres=gpu:1"
        srun $half ./meet a b & srun $half ./meet b a; wait' -c4 --gres=gpu:2
}

@test "in a raised job, an unread step's --mem-per-cpu is not multiplied past the job's memory" {
    steps_lose_nothing 'srun -c $SLURM_CPUS_PER_TASK --mem-per-cpu=4G ./report-step' -c2 --gres=gpu:3 --mem-per-cpu=4G
    steps_lose_nothing 'srun -c $SLURM_CPUS_ON_NODE --mem-per-cpu 4G ./report-step' -c2 --gres=gpu:2 --mem=8G
    steps_lose_nothing 'SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK srun --mem-per-cpu=1000 ./report-step' -c4 --gres=gpu:2
}

@test "in a raised job, a step has the new CPUs, true variables and its program's own arguments" {
    local options
    for options in '' '-c $SLURM_CPUS_PER_TASK' --unbuf; do
        is "$(steps_of "srun $options ./report-step -c 1" -c2 --gres=gpu:2 | cut -d, -f2)" mem=2000M
    done
    is "$(steps_of 'srun ./report-step' -c2 --gres=gpu:2)" cpu=8,mem=2000M
    is "$(steps_of 'srun bash -c "echo cpu=\$SLURM_MEM_PER_CPU \$0" --mem-per-cpu=4G' -c2 --gres=gpu:2)" 'cpu=250 --mem-per-cpu=4G'
    is "$(steps_of 'srun ./report-step Movies/{10000..19999}.tiff' -c2 --gres=gpu:2)" cpu=8,mem=2000M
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
    gives 'tasks=2 cpus=8 mem=2000 runs=3' 'cryodrgn train_vae; . ./ranks.env' -n2 --gres=gpu:2
    is "$(job_variable "$job" SLURM_MEM_PER_CPU)" 250
    gives 'cpus=20 mem=24000' 'cryodrgn train_vae; simulate' -c24 --gres=gpu:1
    refuses 'has 4; ask for 4 or fewer' 'cryodrgn train_vae; simulate' --gres=gpu:8
}

@test "the record and explain name the first command that made a script mixed, and the way out" {
    local script='module load x; cryodrgn train_vae; /opt/lab/simulate; other'
    gives 'cpus=16' "$script; true" -c16 --gres=gpu:1
    contains "$(admin_comment "$job")" 'mixed, because simulate ' --cryo-cpus-per-gpu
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

@test "a name is not proof" {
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
