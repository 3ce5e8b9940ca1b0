/*
 * A raise gives a job a task count, and spreads its memory over more CPUs. A step such as
 * `srun -c1` would then have fewer tasks and less memory than without us. The filter cannot see a
 * step in a file that the script calls, so srun makes up for it.
 */
#include "step_size.h"

#include <slurm/spank.h>
#include <stdlib.h>

#include "../job_submit/compat.h"
#include "config/options.h"
#include "srun_args.h"

/* $SLURM_MEM_PER_CPU while srun sees 0 in its place; or empty. */
static char job_mem_per_cpu[32];

/*
 * A step that asks for 0 may use all of its job's memory, and keeps no other step waiting. That is
 * never less than it would have had. Its own --mem-per-cpu becomes 0 too: multiplied by the new
 * CPUs, it could be more than the job has.
 */
static void share_job_memory(struct cryo_command_line line, const char *typed)
{
    const char *inherited = getenv("SLURM_MEM_PER_CPU");
    char *in_argv = typed ? cryo_command_line_in_argv(line, typed) : NULL;
    uint64_t mb = 0;

    if (inherited) {
        cryo_copy(job_mem_per_cpu, sizeof job_mem_per_cpu, inherited);
        setenv("SLURM_MEM_PER_CPU", "0", 1);
    }
    if (in_argv && cryo_parse_size(typed, &mb))
        memset(in_argv, '0', strlen(in_argv));
}

void cryo_step_size_after_options(void)
{
    if (job_mem_per_cpu[0])
        setenv("SLURM_MEM_PER_CPU", job_mem_per_cpu, 1);
}

/* Whether the step works out a task count of its own, which the job's would override. */
static bool counts_its_tasks(const struct cryo_srun_args *args, bool has_cpus)
{
    /* Before 23.11, -c outranks --ntasks-per-gpu. */
    const bool counts_by_gpu = args->has_tasks_per_gpu && (CRYO_STEPS_INHERIT_C || !has_cpus);

    return counts_by_gpu || args->has_tasks_per_node || args->is_multi_prog ||
           getenv("SLURM_NTASKS_PER_NODE");
}

/* Returns 0 if text is NULL or not a count. */
static uint32_t count_in(const char *text)
{
    uint32_t count = 0;

    return text && cryo_parse_count(text, &count) ? count : 0;
}

/* With no task count, Slurm starts as many tasks of -c CPUs as the job's CPUs hold, or else one. */
static uint32_t tasks_before_raise(uint32_t unraised_cpus, uint32_t step_cpus)
{
    if (!step_cpus)
        return 1;

    const uint32_t before = unraised_cpus / step_cpus;
    const uint32_t now = count_in(getenv("SLURM_CPUS_ON_NODE")) / step_cpus;
    /* Such a -c was computed from the raised count, and half of that still means two tasks. */
    if (step_cpus > unraised_cpus)
        return CRYO_MAX(CRYO_MIN(now, unraised_cpus), 1);
    /* This one may have been computed in the same way, but is far more likely to be literal. */
    if (now > before && now <= unraised_cpus)
        slurm_spank_log("cryo: this step has -c%u and no -n, so it runs as -n%u, as it would have "
                        "before the job's %u CPUs were raised; give it -n to choose",
                        step_cpus, before, unraised_cpus);
    return before;
}

static void set_task_count(uint32_t tasks)
{
    setenv("SLURM_NTASKS", cryo_show_count(tasks).text, 1);
    setenv("SLURM_NPROCS", cryo_show_count(tasks).text, 1);
}

void cryo_step_size_before_options(void)
{
    const uint32_t unraised_cpus = count_in(getenv(CRYO_ENV_RAISED_FROM));
    const bool had_no_count = cryo_equal(getenv(CRYO_ENV_UNDO "SLURM_NTASKS"), CRYO_UNDO_ADDED_ONE);

    if (!unraised_cpus && !had_no_count)
        return;

    const struct cryo_command_line line = cryo_command_line_read();
    const struct cryo_srun_args args = cryo_srun_args_read(line);
    const char *cpus = args.cpus_per_task ? args.cpus_per_task : getenv(CRYO_STEP_CPUS_VARIABLE);
    if (unraised_cpus) {
        share_job_memory(line, args.mem_per_cpu);
        /* slurmstepd has hidden the filter's count, so any that is set is the script's own. */
        if (had_no_count && !getenv("SLURM_NTASKS") && !getenv("SLURM_NPROCS") && !args.has_tasks &&
            !counts_its_tasks(&args, cpus != NULL))
            set_task_count(tasks_before_raise(unraised_cpus, count_in(cpus)));
    } else if (cryo_equal(getenv("SLURM_NTASKS"), "1") && counts_its_tasks(&args, false)) {
        unsetenv("SLURM_NTASKS");
        unsetenv("SLURM_NPROCS");
    }
}
