#!/usr/bin/env bats
# Which jobs count as cryo-EM. All others are the same as without the filter, in every field and variable.
# shellcheck disable=SC2016,SC2154

load common

setup_file() {
    cluster_create stock stock varied
    echo 'ScronParameters=enable' >>"$SLURM_CONF"
    cluster_boot
    cluster_create ours cryo varied
    echo 'ScronParameters=enable' >>"$SLURM_CONF"
    cluster_boot
}

setup() {
    cluster_use ours
}

@test "a job that is not cryo-EM is untouched, and leaves no report" {
    rm -f cryo-*
    is_untouched 'simulate --fast' -n24 --gres=gpu:4
    is "$(find . -name 'cryo-*')" ''
}

@test "the comparison with Slurm alone can fail" {
    run ! is_untouched "$CRYOSPARC" -c4 --gres=gpu:1
    contains "$output" AdminComment SLURM_CRYO_APP
}

@test "a comment or a mention does not make a job cryo-EM" {
    is_untouched 'simulate --fast # not cryosparcw run' -n24 --gres=gpu:4
    is_untouched 'module load relion; echo relion_refine_mpi; simulate' -n24 --gres=gpu:4
    is_untouched 'simulate /data/relion_refine/cryosparcw run' -n24 --gres=gpu:4
}

@test "CryoSPARC's master is not cryo-EM" {
    is_untouched 'cryosparcm start' -J cryosparc -p cpu -n8
}

@test "a program counts through a variable, a wrapper or the script's arguments" {
    gives 'nodes=1 cpus=20' 'worker=$(which cryosparcw); cmd="$worker run --job J1"; nice $cmd' -n24 --gres=gpu:4
    gives 'nodes=1 cpus=20' "env A=1 bash -c 'cd .; $CRYOSPARC'" -n24 --gres=gpu:4
    write_script any.sh '"$@"'
    run -0 as_user sbatch --test-only -n24 --gres=gpu:4 any.sh cryosparcw run
    contains "$output" 'using 20 processors'
}

@test "--cryo-app opts out and in" {
    gives 'nodes=2 cpus=24' "$CRYOSPARC" -n24 --gres=gpu:4 --cryo-app=none
    is "$(admin_comment "$job")" ''
    [[ ! -e cryo-$job.json ]]
    gives 'nodes=1 cpus=20' 'simulate --fast' -n24 --gres=gpu:4 --cryo-app=cryosparc
    refuses '--cryo-app=cryospark is not a known application; use none, cryosparc,' simulate --cryo-app=cryospark
}

@test "a shard job passes unchanged" {
    gives 'tasks=12 cpus=12' "$CRYOSPARC" -p uniform -n12 --gres=shard:1
    is "$(admin_comment "$job")" ''
}

@test "a heterogeneous job passes unchanged" {
    local id
    id=$(submit "$CRYOSPARC" --hold -n6 --gres=gpu:1 : -n7 --gres=gpu:1)
    is "$(squeue -h -j "$id" -o %C | sort | xargs)" '6 7'
    is "$(admin_comment "$id")" ''
    scancel "$id"
}

@test "a scrontab job passes unchanged" {
    command -v scrontab >/dev/null || skip 'this Slurm has no scrontab'
    printf '#SCRON -n24 --gres=gpu:4\n0 0 1 1 * %s\n' "$CRYOSPARC" >table
    scrontab table
    is "$(squeue -h -o %C)" 24
    scrontab -r
}

@test "scontrol update is not filtered" {
    local id
    id=$(submit "$CRYOSPARC" --hold -c4 --gres=gpu:1)
    as_user scontrol update "job=$id" CpusPerTask=12
    is "$(job_field "$id" CPUs/Task)" 12
    scancel "$id"
}
