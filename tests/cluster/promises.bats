#!/usr/bin/env bats
# What a resized job can rely on: its variables, its own jobs, its log, and the options that it gave.
# shellcheck disable=SC2016,SC2154

load common

VRAM='"gpu_types": {"rtx2080ti": {"vram": "11G"}, "rtx3090": {"vram": "24G"}, "a6000": {"vram": "48G"}}'

setup_file() {
    cluster_start stock stock varied
    cluster_start ours cryo varied
}

setup() {
    cluster_use ours
    configure "{$VRAM}"
}

# slurm_variables ID   The names that an observed job had.
slurm_variables() {
    tr '\0' '\n' <"env-$1.txt" | grep -oE '^S(LURM|RUN)_\w+' | sort
}

# loses_only 'NAME...' SCRIPT-TEXT SBATCH-OPTION...   Of the variables that Slurm alone sets.
loses_only() {
    local stock
    stock=$(value_in "$(on_stock observe "${@:2}")" id)
    gives nodes=1 "${@:2}" && is "$(comm -23 <(on_stock slurm_variables "$stock") <(slurm_variables "$job") | xargs)" "$1"
}

@test "every variable that Slurm alone sets is still set, and true" {
    loses_only '' "srun $CRYOSPARC" --cpus-per-gpu=2 --gres=gpu:2 --mem-per-gpu=1G
    is "$(job_variable "$job" SLURM_CPUS_PER_GPU) $(job_variable "$job" SLURM_CPUS_ON_NODE)" '4 8'
    loses_only '' "srun $CRYOSPARC" -n2 -c2 --gpus-per-task=1 --gpu-bind=single:1 --mem=1G
    is "$(job_variable "$job" SLURM_GPUS_ON_NODE) $(job_variable "$job" SLURM_NTASKS)" '2 1'
    loses_only '' "srun $CRYOSPARC" -n6 --ntasks-per-gpu=6 --mem=1G
    is "$(job_variable "$job" SLURM_NTASKS_PER_GPU)" 1
    loses_only '' "$CRYOSPARC" --gres=gpu:2 --ntasks-per-gpu=3 --mem=1G
    loses_only '' "srun -n2 relion_refine; $CRYOSPARC" --ntasks-per-node=4 --gres=gpu:1 --mem=1G
    loses_only SLURM_MEM_PER_CPU "srun $CRYOSPARC" --ntasks-per-node=4 -c2 --gres=gpu:4
}

@test "a script that reads its memory per CPU keeps it, rounded up to the same total" {
    loses_only '' 'set -u; echo "$SLURM_MEM_PER_CPU"; relion_refine' -c8 --mem-per-cpu=4G --gres=gpu:1
    is "$(job_variable "$job" SLURM_MEM_PER_CPU) $(job_variable "$job" SLURM_CPUS_ON_NODE)" '6554 5'
}

# What a child job with these options sees and does. child_of 'CHILD-OPTION...' PARENT-OPTION...
child_of() {
    write_script child.sh "env | grep -E '^SLURM_(N(TASKS|PROCS)|CPUS_PER|TRES_PER|GPUS_PER|CRYO)' | sort" 'srun simulate'
    rm -f child.out
    observe "$CRYOSPARC; sbatch -Q -W -o child.out $1 child.sh" "${@:2}" >/dev/null
    grep -v '^srun: \(fatal\|error\): .*SLURM_MEM' child.out
}

@test "a job that a resized job submits behaves as it would have without the filter" {
    is "$(child_of -n4 --gres=gpu:1 | grep -c '^started')" 4
    is "$(child_of -N2 --gres=gpu:1 | grep -c '^started')" 2
    is "$(child_of -N2 -c8)" "$(on_stock child_of -N2 -c8)"
    gives 'runs=3' "$CRYOSPARC; env -u SLURM_JOB_ID -u SLURM_JOBID srun -p cpu -N2 simulate" --gres=gpu:1
    is "$(child_of -n3 --gres=gpu:1)" "$(on_stock child_of -n3 --gres=gpu:1)"
    is "$(child_of '-n2 --mem=1G' -n12 --gres=gpu:1 --mem=1G)" "$(on_stock child_of '-n2 --mem=1G' -n12 --gres=gpu:1 --mem=1G)"
}

@test "the job's log gets the record as one line, and only if something changed" {
    gives 'cpus=5' "srun $CRYOSPARC" -c12 --gres=gpu:1
    is "$(grep '^cryo: ' "slurm-$job.out") [cryo app=cryosparc]" "$(admin_comment "$job")"
    contains "$(<"slurm-$job.out")" 'cpus 12 -> 5'
    gives 'cpus=4' "$CRYOSPARC" -c4 --gres=gpu:1
    is "$(admin_comment "$job") / $(<"slurm-$job.out")" 'cryo: cryosparc: left unchanged [cryo app=cryosparc] / started cryosparcw'
    run -0 as_user srun -n12 --gres=gpu:2 "$RIG/fakes/relion_refine_mpi"
    contains "$output" 'cryo: relion: kept on one node'
}

@test "the record names the GPUs and memory that go with a second node" {
    gives 'all_gpus=4 mem=64000' "$CRYOSPARC" -n24 --gres=gpu:4 --mem=64000M
    contains "$(admin_comment "$job")" 'nodes 2 or more -> 1' 'gpus 2 x 4 -> 4' 'memory 2 x 64000M -> 64000M'
    gives 'mem=8000' "$CRYOSPARC" -N3 -c8 --gres=gpu:2
    contains "$(admin_comment "$job")" 'gpus 3 x 2 -> 2' 'memory 3 x 8000M -> 8000M'
}

@test "--cryo-min-vram is granted to a job that the filter otherwise leaves alone" {
    local small=(-p uniform --gres=gpu:1 --cryo-min-vram=40G)
    gives 'gputype=a6000 cpus=12' simulate -c12 "${small[@]}"
    contains "$(<"slurm-$job.out")" 'cryo: this job: excludes 4 nodes without 40G GPUs'
    gives 'gputype=a6000 cpus=12' "$CRYOSPARC" -c12 --cryo-app=none "${small[@]}"
    gives 'gputype=a6000' 'srun relion_refine_mpi' -n2 --overcommit "${small[@]}"
    configure "{$VRAM, \"exempt\": true}"
    gives 'gputype=a6000 cpus=12' "$CRYOSPARC" -c12 "${small[@]}"
}

@test "or else it is refused, or in audit mode the job is told" {
    refuses 'asks for GPUs with 40G, but the largest GPU that it could get has 11G' simulate --gres=gpu:1 --cryo-min-vram=40G
    refuses 'cannot have --cryo-min-vram, because it is a job that shares a GPU' simulate -p uniform --gres=shard:1 --cryo-min-vram=40G
    refuses 'cannot have --cryo-min-vram, because no single node matches' "$CRYOSPARC" -C 'intel*1' --gres=gpu:1 --cryo-min-vram=10G
    configure "{$VRAM, \"mode\": \"audit\"}"
    gives 'runs=1' simulate --gres=gpu:1 --cryo-min-vram=40G
    contains "$(<"slurm-$job.out")" 'cryo: --cryo-min-vram is not applied, because the mode is audit'
}

@test "a RAM cache's memory is added to any job that asks, or the job is refused" {
    gives 'mem=1500' 'test -w "$CRYO_CACHE_DIR"' --mem=1000M --cryo-cache=ram:500M
    contains "$(admin_comment "$job")" '[cryo cache=reserved]'
    gives 'mem=1500' "$CRYOSPARC"'; test -w "$CRYO_CACHE_DIR"' --mem=1000M --cryo-cache=ram:500M --cryo-app=none
    run -0 as_user srun --mem=1000M --cryo-cache=ram:500M sh -c 'test -w "$CRYO_CACHE_DIR"'
    contains "$output" 'memory 1000M -> 1500M'
    gives 'nodes=2 mem=5000' 'srun relion_refine_mpi' -N2 --ntasks-per-node=2 --cryo-cache=ram:500M
    refuses 'add -N 1, --ntasks-per-node or --mem' 'srun relion_refine_mpi' -N2 -n5 --cryo-cache=ram:500M
    refuses 'cannot have a RAM cache, because it is a job that shares a GPU' "$CRYOSPARC" -p uniform --gres=shard:1 --cryo-cache=ram:500M
}

@test "a step that asks for more than its job was given is told" {
    gives 'runs=1' "srun --cryo-min-vram=20G $CRYOSPARC" -c4 --gres=gpu:1
    contains "$(<"slurm-$job.out")" 'cryo: --cryo-min-vram is not applied to a step'
    gives 'runs=1' "srun $CRYOSPARC" -c4 --gres=gpu:1 --cryo-min-vram=10G
    lacks "$(<"slurm-$job.out")" 'not applied'
    run -0 as_user salloc -Q --mem=1G srun --cryo-cache=ram:20G sh -c 'test -z "$CRYO_CACHE_DIR"'
    contains "$output" 'without a cache: no memory was reserved'
    run -0 as_user salloc -Q --mem=1G --cryo-cache=ram:1G srun sh -c 'test -w "$CRYO_CACHE_DIR"'
}

@test "a node makes no RAM cache for which the controller added no memory" {
    configure '{"mode": "audit", "exempt": true}'
    run -0 as_user srun --cryo-cache=ram:2G sh -c 'test -z "$CRYO_CACHE_DIR"'
    contains "$output" 'without a cache: in audit mode'
}
