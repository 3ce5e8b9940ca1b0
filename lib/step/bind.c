/* Whether to bind a step, and when the user's or Slurm's own binding stands instead. */
#include "step/step.h"

const char *cryo_step_why_not_bound(const struct cryo_step *step)
{
    return step->audit ? "audit mode" : step->options.bind_off ? "--cryo-bind=off" : NULL;
}

struct cryo_workers cryo_step_workers(struct cryo_step *step, char *const *argv, size_t argc)
{
    struct cryo_workers workers = cryo_workers_of(step->profile, argv, argc);

    if (step->options.bind_gpu_per_task && step->profile->why_all_gpus)
        cryo_step_tell(step, "--cryo-bind=gpu-per-task is refused for %s, because %s; auto is used",
                       step->profile->name, step->profile->why_all_gpus);
    else if (step->options.bind_gpu_per_task)
        workers.layout = CRYO_LAYOUT_GPU_PER_TASK;
    return workers;
}

/* A job that has all of the node's cores may be exclusive, and then the GPUs are its own. */
bool cryo_step_hides_gpus(char *const *env, const struct cryo_machine *machine,
                          const char *job_cores)
{
    const bool has_gpus = cryo_env_has(env, "SLURM_JOB_GPUS") ||
                          cryo_env_has(env, "SLURM_STEP_GPUS") ||
                          cryo_env_has(env, "SLURM_GPUS_ON_NODE") ||
                          cryo_env_has(env, "CUDA_VISIBLE_DEVICES") || cryo_step_shares_gpus(env);
    struct cryo_set cores;

    return !has_gpus && machine->slurm_has_gpus && job_cores && cryo_set_parse(job_cores, &cores) &&
           cryo_set_count(&cores) < machine->core_count;
}

bool cryo_step_binds_cpus(const struct cryo_step *step, char *const *env, bool is_arranged,
                          const struct cryo_set *wanted, const struct cryo_set *current)
{
    /* mpirun's daemons get --cpu-bind=none from mpirun, and a batch step only inherits one. */
    const bool is_whole_job = step->is_batch || step->is_mpi_daemon;
    const bool slurm_has_bound = !is_whole_job && cryo_env_has(env, "SLURM_CPU_BIND_TYPE");

    if (step->binds_own_cpus && !is_whole_job)
        return false;
    /* A task plugin's default yields to cores that were chosen for a GPU, and to nothing else. */
    return is_arranged || (!slurm_has_bound && cryo_set_includes(current, wanted));
}
