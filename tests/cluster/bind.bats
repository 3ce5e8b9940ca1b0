#!/usr/bin/env bats
# Binding, on a node that is this machine.
# shellcheck disable=SC2016,SC2154

load common

WHERE='--then grep Cpus_allowed_list /proc/self/status'

setup_file() {
    cluster_start ours cryo real
    cluster_start gpus cryo three
}

setup() {
    cluster_use ours
    EVERYWHERE=$(awk '/Cpus_allowed_list/ {print $2}' /proc/self/status)
    (($(lscpu -p=core | grep -v '#' | sort -u | wc -l) > 1)) || skip 'this machine has one core'
    (($(nproc) == $(getconf _NPROCESSORS_ONLN))) || skip 'the tests are confined to some of the CPUs'
}

teardown() {
    cancel_all_jobs
}

cpus_of() {
    awk '/^Cpus_allowed_list/ {print $2}' "slurm-$1.out"
}

# The physical cores that a list of CPUs touches.
cores_in() {
    local range
    for range in ${1//,/ }; do
        for cpu in $(seq "${range%-*}" "${range#*-}"); do
            cat "/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list"
        done
    done | sort -u
}

has_printed() {
    grep -qs Cpus_allowed_list "slurm-$1.out"
}

two_jobs_get_their_own_cores() {
    local first second script="$RIG/fakes/$CRYOSPARC $WHERE; sleep 300"
    first=$(submit "$script" -c1)
    second=$(submit "$script" -c1)
    wait_until 30 has_printed "$first"
    wait_until 30 has_printed "$second"
    is "$(cores_in "$(cpus_of "$first")" | wc -l) $(cores_in "$(cpus_of "$second")" | wc -l)" '1 1'
    [[ $(cores_in "$(cpus_of "$first")") != "$(cores_in "$(cpus_of "$second")")" ]]
}

@test "two one-core jobs are bound to different real cores" {
    two_jobs_get_their_own_cores
}

@test "they also are when Slurm has a task plugin of its own" {
    cluster_create affinity cryo real
    echo TaskPlugin=task/affinity >>"$SLURM_CONF"
    cluster_boot
    two_jobs_get_their_own_cores
}

@test "a binding that the submitter's shell had does not stop the batch step's" {
    SLURM_CPU_BIND_TYPE=cores gives 'runs=1' "$CRYOSPARC $WHERE" -c1
    is "$(cores_in "$(cpus_of "$job")" | wc -l)" 1
}

@test "a step is bound too, and verbose says where" {
    gives 'runs=1' "srun $CRYOSPARC $WHERE" -c1 --cryo-bind=verbose
    is "$(cores_in "$(cpus_of "$job")" | wc -l)" 1
    contains "$(<"slurm-$job.out")" "cryo: allocated CPUs $(cpus_of "$job"); GPUs none" 'cryo: bound to them'
}

@test "another job, --cryo-bind=off, --cpu-bind and audit mode are not bound" {
    gives 'runs=1' "simulate $WHERE" -c1
    is "$(cpus_of "$job")" "$EVERYWHERE"
    gives 'runs=1' "$CRYOSPARC $WHERE" -c1 --cryo-bind=off
    is "$(cpus_of "$job")" "$EVERYWHERE"
    gives 'runs=1' "srun --cpu-bind=none $CRYOSPARC $WHERE" -c1 --cryo-bind=verbose
    contains "$(<"slurm-$job.out")" 'cryo: not bound to them'
    is "$(cpus_of "$job")" "$EVERYWHERE"
    configure '{"mode": "audit"}'
    gives 'runs=1' "$CRYOSPARC $WHERE" -c1
    configure '{}'
    is "$(cpus_of "$job")" "$EVERYWHERE"
}

@test "each job sees its own GPUs, numbered as Slurm numbers them" {
    local first
    cluster_use gpus
    first=$(submit "$RIG/fakes/$CRYOSPARC --then sleep 300" -w g1 --gres=gpu:2)
    wait_for_start "$first"
    gives 'gpus=2' "$CRYOSPARC" -w g1 --gres=gpu:2
    is "$(job_variable "$job" 'CUDA_\(DEVICE_ORDER\|VISIBLE_DEVICES\)' | xargs)" 'PCI_BUS_ID 2,3'
    CUDA_DEVICE_ORDER=FASTEST_FIRST gives 'gpus=1' "$CRYOSPARC" --gres=gpu:1
    is "$(job_variable "$job" CUDA_DEVICE_ORDER)" FASTEST_FIRST
}

@test "gpu-per-task deals out the GPUs, and RELION is refused it, with the reason" {
    cluster_use gpus
    gives 'runs=4' 'srun AreTomo_1.2.5_Cuda102 --then printenv CUDA_VISIBLE_DEVICES' -n4 --gres=gpu:4 --cryo-bind=gpu-per-task
    is "$(grep '^[0-9]' "slurm-$job.out" | sort | xargs)" '0 1 2 3'
    refuses 'believe that they share it' 'srun relion_refine_mpi' -n5 --gres=gpu:4 --cryo-bind=gpu-per-task
    gives 'runs=3' 'srun --cryo-bind=gpu-per-task relion_refine_mpi --then printenv CUDA_VISIBLE_DEVICES' -n3 --gres=gpu:2
    is "$(grep -c '^0,1$' "slurm-$job.out") $(grep -c 'gpu-per-task is refused for relion' "slurm-$job.out")" '3 1'
}

@test "a step is placed as its own program, whatever else the script runs or the program is told" {
    local show='--then printenv CUDA_VISIBLE_DEVICES'
    cluster_use gpus
    gives 'runs=4' "MotionCor2_1.6.4_Cuda118; srun relion_refine_mpi $show" -n3 --gres=gpu:2 --cryo-bind=gpu-per-task
    is "$(grep -c '^0,1$' "slurm-$job.out")" 3
    gives 'runs=3' "relion_refine_mpi; srun --cryo-bind=gpu-per-task AreTomo_1.2.5_Cuda102 --accelerator gpu $show" -n2 --gres=gpu:2
    is "$(grep '^[0-9]' "slurm-$job.out" | sort | xargs)" '0 1'
}

@test "a thread count follows each step's size, and is never set for CryoSPARC or over the user's" {
    local show='--then printenv OMP_NUM_THREADS'
    gives 'runs=3' "cryodrgn $show; srun -n2 cryodrgn $show" -n2 -c "$(sinfo -h -o %Z)"
    is "$(grep '^[0-9]' "slurm-$job.out" | xargs)" '2 1 1'
    gives 'runs=2' "export OMP_NUM_THREADS=2; srun -n2 cryodrgn $show" -n2 -c "$(sinfo -h -o %Z)"
    is "$(grep '^[0-9]' "slurm-$job.out" | xargs)" '2 2'
    OMP_NUM_THREADS=7 gives 'runs=1' cryodrgn -c1
    is "$(job_variable "$job" OMP_NUM_THREADS)" 7
    gives 'runs=1' "$CRYOSPARC" -c1
    is "$(job_variable "$job" OMP_NUM_THREADS)" ''
}

@test "ranks that mpirun starts stay on the job's cores" {
    local real
    real=$(command -v mpirun) || skip 'Open MPI is not installed'
    wait_for_start "$(submit 'sleep 300' -c1)"
    gives 'runs=1' "grep Cpus_allowed_list /proc/self/status; $real --mca oob_tcp_if_include lo -n 1 $RIG/fakes/relion_refine_mpi $WHERE" -n1
    is "$(cpus_of "$job" | uniq -c | awk '{print $1}')" 2
}

@test "a damaged description of the node is made anew, where only root can write it" {
    configure "{\"state_dir\": \"$CLUSTER/node\"}"
    gives 'runs=1' "$CRYOSPARC $WHERE" -c1
    is "$(stat -c '%u %a' "$CLUSTER/node/machine.here")" "$EUID 644"
    truncate -s 40 "$CLUSTER/node/machine.here"
    gives 'runs=1' "$CRYOSPARC $WHERE" -c1
    configure '{}'
    is "$(cores_in "$(cpus_of "$job")" | wc -l) $(wc -l <"$CLUSTER/node/machine.here")" '1 2'
}

@test "cryoctl place draws this machine as the job gets it, and names what is wrong" {
    gives 'runs=1' "$CRYOSPARC $WHERE" -c1
    run -0 cryoctl place --cores=0
    contains "$output" 'socket 0, NUMA node' '[*][.]' "task 0: CPUs $(cpus_of "$job"); GPUs"
    is "$(cryoctl place --json --cores=1 -n2 | jq -c '[.tasks[].cores]')" '[[1],[1]]'
    run -2 cryoctl place --cores=4000
    contains "$output" 'core 4000, but this machine has'
    run -2 cryoctl place "--topology=$SLURM_CONF"
    contains "$output" 'is not hwloc XML'
    run -2 cryoctl place --bind=gpu-per-task -n5 relion_refine_mpi
    contains "$output" 'refused for relion'
}
