#!/usr/bin/env bats
# Which mixed jobs are raised, and what becomes of the steps and jobs that an installed program starts in one.
# shellcheck disable=SC2016,SC2154

load common

setup_file() {
    cluster_start stock stock varied
    cluster_start ours cryo varied
    for name in stock ours; do
        cluster_use "$name"
        write_script report-step 'scontrol show step $SLURM_JOB_ID.$SLURM_STEP_ID | grep -oP "TRES=\Kcpu=\d+,mem=\w+"'
        write_script meet 'touch "$SLURM_JOB_ID.$1"; until [[ -e $SLURM_JOB_ID.$2 ]]; do sleep 0.1; done; ./report-step'
        mkdir -m 755 bin
        echo '0-1 ./report-step' >two-ranks.conf
    done
}

setup() {
    cluster_use ours
    configure '{}'
}

# steps_of TEXT SBATCH-OPTION...   Runs TEXT from an installed program, which the filter does not read.
# Prints a line of CPUs and memory for each task of report-step.
steps_of() {
    write_script bin/site-tool 'set -e' "$1"
    gives '' "PATH=$PWD/bin:\$PATH; ${PROGRAM:-topaz extract}; site-tool" "${@:2}" && grep '^cpu=' "slurm-$job.out"
}

# The memory of the first of those lines.
step_mb() {
    grep -m1 -oP 'mem=\K\w+' <<<"$1" | numfmt --from=iec --to-unit=Mi
}

# steps_lose_nothing TEXT SBATCH-OPTION...   The job is raised, and has as many tasks as without the filter, with no less memory.
steps_lose_nothing() {
    local stock
    stock=$(on_stock steps_of "$@") && steps_of "$@" >steps.txt || return
    contains "$(admin_comment "$job")" "${raised_by:-the floor}" || return
    is "$(wc -l <steps.txt)" "$(wc -l <<<"$stock")" || fail "tasks, for: $*" || return
    (($(step_mb "$(<steps.txt)") >= $(step_mb "$stock"))) || fail "less memory, for: $*"
}

# The floor does not raise a job that runs site-tool with one CPU for each task. A job type's entry does.
raise_by_job_type() {
    configure '{"job_types": {"extract": {"cpus_per_gpu": 4}}}'
    raised_by="the site's setting for extract"
}

@test "a job that runs its own unread code is not raised, so what that code computes is unchanged" {
    local call
    write_script work.sh 'set -e' 'srun -n $SLURM_CPUS_ON_NODE --gpus-per-task=1 simulate' \
        'srun -n1 --mem=$SLURM_MEM_PER_CPU ./report-step'
    for call in ./work.sh 'bash work.sh' '. ./work.sh' 'eval "$(cat work.sh)"' 'sh <work.sh' 'PATH=$PATH:.; work.sh' \
        'prlimit --nofile=1024 ./work.sh'; do
        gives 'nodes=1 tasks=2 cpus=2 mem=2000 runs=3' "topaz extract; $call" -n2 --gres=gpu:2
        contains "$(<"slurm-$job.out")" cpu=2,mem=1000M
        contains "$(admin_comment "$job")" 'not raised, because its script may size its work by its CPUs'
    done
    write_script halves 'srun -c $((SLURM_CPUS_PER_TASK / 2)) simulate'
    gives 'cpus=4 runs=3' 'topaz extract; ./halves' -c4 --gres=gpu:2
}

@test "a job that runs its own unread code is raised to a ratio that someone chose, or once the file is in harmless_commands" {
    echo 'export SITE=here' >site.rc
    local script='. ./site.rc; topaz extract'
    gives 'cpus=2' "$script" -c2 --gres=gpu:2
    gives 'cpus=6' "$script" -c2 --gres=gpu:2 --cryo-cpus-per-gpu=3
    gives 'cpus=8' ". ./site.rc; $CRYOSPARC" -c2 --gres=gpu:2
    configure '{"job_types": {"picking": {"cpus_per_gpu": 3}}}'
    gives 'cpus=6' "$script" -c2 --gres=gpu:2 --cryo-type=picking
    configure '{"harmless_commands": ["site.rc"]}'
    gives 'cpus=8' "$script" -c2 --gres=gpu:2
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
    raise_by_job_type
    steps_lose_nothing 'srun -c $(((SLURM_CPUS_ON_NODE + 1) / 2)) ./report-step' -n1 --gres=gpu:2
}

@test "a raised mixed job sees a task count only if it would have without the filter" {
    local options text='echo "cpu=${SLURM_NTASKS-unset} ${SLURM_NPROCS-unset}"'
    raise_by_job_type
    for options in '-c4 --gres=gpu:2' '-N1 --gres=gpu:1' '-c2 --gpus=2' '-n1 --gres=gpu:1' '--ntasks-per-node=1 --gres=gpu:1' \
        '--gpus=1 --gpus-per-task=1' '--gres=gpu:2 --cpus-per-gpu=1' '-c2 --gpus-per-node=2 --mem=4G'; do
        read -ra options <<<"$options"
        is "$(steps_of "$text" "${options[@]}")" "$(on_stock steps_of "$text" "${options[@]}")" || fail "for: ${options[*]}"
    done
}

@test "in a raised job, an unread step has no less memory, and keeps no other step waiting" {
    steps_lose_nothing 'srun -n1 -c4 ./report-step' -n2 -c2 --gres=gpu:2
    PROGRAM=$CRYOSPARC steps_lose_nothing 'srun -c2 ./report-step' -c2 --gres=gpu:2
    steps_lose_nothing 'half="-n1 -c$((SLURM_CPUS_ON_NODE / 2)) --gres=gpu:1"
        srun $half ./meet a b & srun $half ./meet b a; wait' -c4 --gres=gpu:2
    raise_by_job_type
    steps_lose_nothing 'srun -n1 --exact ./report-step' -n2 --gres=gpu:2
    steps_lose_nothing 'srun -N1 -n1 --exclusive ./report-step' -n2 --gres=gpu:2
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

@test "in a raised job, no more steps of one CPU share its memory than would have" {
    local stock text='for i in 1 2 3 4; do srun -n1 OPTIONS --gres=gpu:1 ./count-others & done; wait'
    write_script count-others 'mkdir -p "on.$SLURM_JOB_ID/$SLURM_STEP_ID"; sleep 2' \
        'echo "cpu=$(ls "on.$SLURM_JOB_ID" | wc -l)"; rmdir "on.$SLURM_JOB_ID/$SLURM_STEP_ID"'
    is "$(steps_of "${text/OPTIONS/-c1 --mem-per-cpu=16G}" -c4 --gres=gpu:4 --mem=32G | grep -cx 'cpu=[12]')" 4
    raise_by_job_type
    is "$(steps_of "${text/OPTIONS/--exclusive}" -n2 --gres=gpu:4 | grep -cx 'cpu=[12]')" 4
    stock=$(on_stock steps_of 'srun -n1 --exclusive ./report-step' -n2 --gres=gpu:4)
    is "$(steps_of 'srun -n1 --exclusive ./report-step' -n2 --gres=gpu:4)" "$stock"
}

@test "in a raised job, a step that drops the job's -n starts as many tasks as it would have" {
    local drop='unset SLURM_NTASKS SLURM_NPROCS'
    steps_lose_nothing "$drop; srun -c4 ./report-step" -n1 -c4 --gres=gpu:2
    steps_lose_nothing "$drop; srun -c2 ./report-step" -n2 -c2 --gres=gpu:2
    steps_lose_nothing "$drop; srun -c \$SLURM_CPUS_PER_TASK ./report-step" -n2 -c2 --gres=gpu:2
}

@test "a job that is submitted from a raised job has the memory and tasks that it would have had" {
    local text
    for text in 'salloc -Q -p cpu -n2 -c4 srun ./report-step' \
        'export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; sbatch -QW -p cpu -c4 -o child.out --wrap "srun ./report-step"; cat child.out' \
        'export SLURM_NTASKS=1; sbatch -QW -p cpu -c4 -o child.out --wrap "srun -c1 ./report-step"; cat child.out'; do
        steps_lose_nothing "$text" -c4 --gres=gpu:2
    done
    text="$CRYOSPARC; salloc -Q -p cpu -n2 -c4 srun ./report-step"
    PROGRAM=$text steps_lose_nothing true -c2 --gres=gpu:4
}

@test "a script that may start a process for each CPU, or size one by its memory per CPU, is not raised" {
    local script
    for script in 'mpirun -np $SLURM_CPUS_ON_NODE relion_refine_mpi' 'mpirun -n $(nproc) relion_refine_mpi --j 4' \
        'ranks=$((SLURM_JOB_CPUS_PER_NODE - 1)); mpirun -n $ranks relion_refine_mpi' \
        'seq 6 | xargs -P $SLURM_CPUS_ON_NODE -n1 topaz extract' 'for i in $(seq $(nproc)); do topaz extract & done; wait' \
        'topaz extract; simulate --workers $SLURM_CPUS_ON_NODE' 'topaz extract; simulate --heap $SLURM_MEM_PER_CPU'; do
        gives 'tasks=3 cpus=3' "$script" -n3 --gres=gpu:2
    done
    gives 'tasks=3 cpus=9' 'mpirun -np $SLURM_NTASKS relion_refine_mpi; echo $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_CPU; srun simulate' -n3 --gres=gpu:2
}

# One task, because in this rig Open MPI 5 has only the machine's real cores for slots.
@test "Open MPI starts as many ranks as it would have, also where it may not oversubscribe" {
    local mpirun call
    mpirun="env OMPI_MCA_oob_tcp_if_include=lo $(command -v mpirun)" || skip 'Open MPI is not installed'
    unset PRTE_MCA_rmaps_default_mapping_policy
    write_script bin/one-per-cpu "$mpirun -np \$SLURM_CPUS_ON_NODE simulate"
    for call in "$PWD/bin/one-per-cpu" "PATH=$PWD/bin:\$PATH; one-per-cpu" \
        "$mpirun -npernode \$SLURM_CPUS_ON_NODE simulate"; do
        on_stock gives 'cpus=1 runs=2' "topaz extract; $call" -n1 --gres=gpu:2
        gives 'cpus=1 runs=2' "topaz extract; $call" -n1 --gres=gpu:2
    done
    gives 'cpus=3' 'topaz extract; simulate' -n3 --gres=gpu:2
    contains "$(admin_comment "$job")" 'not raised, because a program that it runs may need one CPU for each task'
    gives 'cpus=8 runs=2' "topaz extract; $mpirun --nooversubscribe -np 1 simulate" -n1 --gres=gpu:2
}
