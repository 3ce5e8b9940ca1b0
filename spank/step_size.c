/*
 * When the filter raises a job's CPUs, it spreads the job's memory over them. A step such as
 * `srun -c1` would then have more tasks and less memory than without us. The filter cannot see a
 * step in a file that the script calls, so this corrects the step in srun.
 */
#include "step_size.h"

#include <slurm/spank.h>
#include <stdlib.h>

#include "options/options.h"
#include "protocol/variables.h"
#include "slurm/compat.h"
#include "srun_args.h"

/* The job's CPUs. */
struct raise {
    uint32_t from;
    uint32_t to;
};

/* Returns 0 if the variable is not set, or is not a count. */
static uint32_t count_in(const char *variable)
{
    const char *text = getenv(variable);
    uint32_t count = 0;

    return text && cryo_parse_count(text, &count) ? count : 0;
}

/* The step's -c, typed or inherited; or 0. */
static uint32_t cpus_per_task(const struct cryo_srun_args *args)
{
    return args->cpus_per_task ? args->cpus_per_task : count_in(CRYO_STEP_CPUS_VARIABLE);
}

/* The step's -n, typed or inherited; or 0. */
static uint32_t task_count(const struct cryo_srun_args *args)
{
    const uint32_t inherited = count_in(getenv("SLURM_NTASKS") ? "SLURM_NTASKS" : "SLURM_NPROCS");

    return args->tasks ? args->tasks : inherited;
}

/* Whether srun works out the task count from other options, which $SLURM_NTASKS would override. */
static bool derives_task_count(const struct cryo_srun_args *args)
{
    return args->has_tasks_per_gpu || args->has_tasks_per_node || args->is_multi_prog ||
           getenv("SLURM_NTASKS_PER_NODE");
}

/*
 * Whether the script may have got a step's CPUs by dividing the job's. A job raised from 4 to 16
 * could divide by 4 at most, so a step of 4 CPUs or more may be computed, and a smaller one is not.
 */
static bool may_be_computed(struct raise raise, uint64_t cpus)
{
    return cpus > raise.from || raise.to / cpus <= raise.from;
}

/* With -c and no -n, Slurm starts as many tasks as the job's CPUs hold. */
static uint32_t tasks_before_raise(struct raise raise, const struct cryo_srun_args *args)
{
    const uint32_t cpus = cpus_per_task(args);
    const uint32_t if_literal = raise.from / cpus;
    const uint32_t if_computed = CRYO_MAX(CRYO_MIN(raise.to / cpus, raise.from), 1);

    if (cpus > raise.from || cpus == count_in("SLURM_CPUS_PER_TASK"))
        return if_computed;
    if (may_be_computed(raise, cpus) && if_computed != if_literal && !args->is_quiet)
        slurm_spank_log("cryo: this step has -c%u and no -n, so it runs as -n%u, as it would have "
                        "before the job's %u CPUs were raised; give it -n to choose",
                        cpus, if_literal, raise.from);
    return if_literal;
}

static void keep_task_count(struct raise raise, struct cryo_srun_args args)
{
    args.has_tasks_per_gpu &= CRYO_STEPS_INHERIT_C; /* before 23.11, -c outranks it */
    if (!cpus_per_task(&args) || task_count(&args) || derives_task_count(&args))
        return;

    const struct cryo_shown tasks = cryo_show_count(tasks_before_raise(raise, &args));
    setenv("SLURM_NTASKS", tasks.text, 1);
    setenv("SLURM_NPROCS", tasks.text, 1);
}

/* Whether the step is sure to take just the CPUs that it would have taken before the raise. */
static bool has_unraised_cpus(struct raise raise, const struct cryo_srun_args *args)
{
    const bool is_exact = cpus_per_task(args) || args->is_exact;
    const uint64_t cpus = (uint64_t)task_count(args) * CRYO_MAX(cpus_per_task(args), 1);

    if (args->is_whole || args->has_cpus_per_gpu || getenv("SLURM_WHOLE") ||
        getenv("SLURM_CPUS_PER_GPU") || derives_task_count(args))
        return false;
    return is_exact && cpus > 0 && !may_be_computed(raise, cpus);
}

/* $SLURM_MEM_PER_CPU, while srun sees another value in its place; or empty. */
static char job_mem_per_cpu[32];

static void replace_mem_per_cpu(const char *value)
{
    const char *inherited = getenv("SLURM_MEM_PER_CPU");

    if (!inherited)
        return;
    cryo_copy(job_mem_per_cpu, sizeof job_mem_per_cpu, inherited);
    setenv("SLURM_MEM_PER_CPU", value, 1);
}

/* With the old memory per CPU, Slurm also runs no more such steps at once than it would have. */
static void keep_mem_per_cpu(void)
{
    const char *inherited = getenv("SLURM_MEM_PER_CPU");
    const char *undo = getenv(CRYO_ENV_UNDO "SLURM_MEM_PER_CPU");
    const char *rest = inherited && undo ? cryo_after(undo, inherited) : NULL;

    if (rest && rest[0] == '|' && rest[1])
        replace_mem_per_cpu(rest + 1);
}

/*
 * A step that asks for 0 may use all of its job's memory, and keeps no other step waiting. Its own
 * --mem-per-cpu, times the new CPUs, could be more than the job has. SPANK cannot change an option,
 * so the value is overwritten in srun's argv: 4G becomes 00.
 */
static void share_job_memory(struct cryo_command_line line, const char *typed)
{
    char *in_argv = typed ? cryo_command_line_in_argv(line, typed) : NULL;
    uint64_t mb = 0;

    replace_mem_per_cpu("0");
    if (in_argv && cryo_parse_size(typed, &mb))
        memset(in_argv, '0', strlen(in_argv));
}

static void make_up_for_raise(struct raise raise)
{
    const struct cryo_command_line line = cryo_command_line_read();
    const struct cryo_srun_args args = cryo_srun_args_read(line);

    keep_task_count(raise, args);
    if (has_unraised_cpus(raise, &args))
        keep_mem_per_cpu();
    else
        share_job_memory(line, args.mem_per_cpu);
}

/* The filter gives -n1 to a job that had no -n. It must not override a step's own task count. */
static void drop_added_task_count(void)
{
    const struct cryo_srun_args args = cryo_srun_args_read(cryo_command_line_read());

    if (count_in("SLURM_NTASKS") == 1 && derives_task_count(&args)) {
        unsetenv("SLURM_NTASKS");
        unsetenv("SLURM_NPROCS");
    }
}

void cryo_step_size_before_options(void)
{
    const struct raise raise = {count_in(CRYO_ENV_RAISED_FROM), count_in("SLURM_CPUS_ON_NODE")};

    if (raise.from)
        make_up_for_raise(raise);
    else if (cryo_equal(getenv(CRYO_ENV_UNDO "SLURM_NTASKS"), CRYO_UNDO_ADDED_ONE))
        drop_added_task_count();
}

void cryo_step_size_after_options(void)
{
    if (job_mem_per_cpu[0])
        setenv("SLURM_MEM_PER_CPU", job_mem_per_cpu, 1);
}
