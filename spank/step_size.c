/*
 * A raise gives a job a task count, and spreads its memory over more CPUs. A step such as
 * `srun -c1` would then have fewer tasks and less memory than without us. The filter cannot see a
 * step in a file that the script calls, so srun makes up for it.
 */
#include "step_size.h"

#include <argz.h>
#include <getopt.h>
#include <stdlib.h>

#include "../job_submit/compat.h"
#include "command_line.h"
#include "config/options.h"

/* The values of two of srun's options, in the command line's words; or NULL. */
struct step_options {
    const char *cpus_per_task;
    const char *mem_per_cpu;
};

enum long_option {
    OPTION_MEM_PER_CPU = 256,
    OPTION_OTHER,
};

static const char short_options[] =
    "+:A:B:b:c:C:d:D:e:EF:G:hHi:I::J:k::K::lL:m:M:n:N:o:Op:q:Qr:sS:t:T:uvVw:W:x:XZ";

/*
 * The others are listed so that their value is not taken for the program, where reading stops.
 * Stopping early is safe, but reading on into the program's own options would not be.
 */
static const struct option long_options[] = {
    {"cpus-per-task", required_argument, NULL, 'c'},
    {"mem-per-cpu", required_argument, NULL, OPTION_MEM_PER_CPU},
    {"account", required_argument, NULL, OPTION_OTHER},
    {"chdir", required_argument, NULL, OPTION_OTHER},
    {"constraint", required_argument, NULL, OPTION_OTHER},
    {"cpu-bind", required_argument, NULL, OPTION_OTHER},
    {"cpu_bind", required_argument, NULL, OPTION_OTHER},
    {"cpus-per-gpu", required_argument, NULL, OPTION_OTHER},
    {"distribution", required_argument, NULL, OPTION_OTHER},
    {"error", required_argument, NULL, OPTION_OTHER},
    {"exclude", required_argument, NULL, OPTION_OTHER},
    {"export", required_argument, NULL, OPTION_OTHER},
    {"gpu-bind", required_argument, NULL, OPTION_OTHER},
    {"gpus", required_argument, NULL, OPTION_OTHER},
    {"gpus-per-node", required_argument, NULL, OPTION_OTHER},
    {"gpus-per-task", required_argument, NULL, OPTION_OTHER},
    {"gres", required_argument, NULL, OPTION_OTHER},
    {"hint", required_argument, NULL, OPTION_OTHER},
    {"input", required_argument, NULL, OPTION_OTHER},
    {"job-name", required_argument, NULL, OPTION_OTHER},
    {"mem", required_argument, NULL, OPTION_OTHER},
    {"mem-bind", required_argument, NULL, OPTION_OTHER},
    {"mpi", required_argument, NULL, OPTION_OTHER},
    {"nodelist", required_argument, NULL, OPTION_OTHER},
    {"nodes", required_argument, NULL, OPTION_OTHER},
    {"ntasks", required_argument, NULL, OPTION_OTHER},
    {"ntasks-per-node", required_argument, NULL, OPTION_OTHER},
    {"output", required_argument, NULL, OPTION_OTHER},
    {"partition", required_argument, NULL, OPTION_OTHER},
    {"threads-per-core", required_argument, NULL, OPTION_OTHER},
    {"time", required_argument, NULL, OPTION_OTHER},
    {"exclusive", optional_argument, NULL, OPTION_OTHER}, /* so that --excl is not --exclude */
    {0},
};

/* srun resets getopt before its own use. */
static struct step_options read_options(struct cryo_command_line line)
{
    const size_t count = argz_count(line.words, line.length);
    char **argv = (char **)calloc(count + 1, sizeof *argv);
    struct step_options options = {0};
    int option = 0;

    if (!argv)
        return options;
    argz_extract(line.words, line.length, argv);
    optind = 0;
    while ((option = getopt_long((int)count, argv, short_options, long_options, NULL)) != -1) {
        if (option == 'c')
            options.cpus_per_task = optarg;
        else if (option == OPTION_MEM_PER_CPU)
            options.mem_per_cpu = optarg;
    }
    free((void *)argv);
    return options;
}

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
static bool counts_its_tasks(struct cryo_command_line line, bool has_cpus)
{
    /* Before 23.11, -c outranks --ntasks-per-gpu. */
    const bool counts_by_gpu =
        cryo_command_line_has(line, "--ntasks-per-g") && (CRYO_STEPS_INHERIT_C || !has_cpus);

    return counts_by_gpu || cryo_command_line_has(line, "--ntasks-per-n") ||
           cryo_command_line_has(line, "--tasks-per-") || cryo_command_line_has(line, "--multi") ||
           getenv("SLURM_NTASKS_PER_NODE");
}

/*
 * With no task count, Slurm starts a task for every -c CPUs of the job, or else one. A -c above
 * the job's old CPUs is the raised count, and gives one task, as the old count would have.
 */
static void set_task_count(const char *raised_from, const char *step_cpus)
{
    uint32_t unraised_cpus = 0;
    uint32_t cpus = 0;
    const bool has_counts = step_cpus && cryo_parse_count(step_cpus, &cpus) && cpus > 0 &&
                            cryo_parse_count(raised_from, &unraised_cpus);
    const struct cryo_shown tasks =
        cryo_show_count(has_counts ? CRYO_MAX(unraised_cpus / cpus, 1) : 1);

    setenv("SLURM_NTASKS", tasks.text, 1);
    setenv("SLURM_NPROCS", tasks.text, 1);
}

void cryo_step_size_before_options(void)
{
    const char *raised_from = getenv(CRYO_ENV_RAISED_FROM);
    const bool had_no_count = cryo_equal(getenv(CRYO_ENV_UNDO "SLURM_NTASKS"), CRYO_UNDO_ADDED_ONE);

    if (!raised_from && !had_no_count)
        return;

    const struct cryo_command_line line = cryo_command_line_read();
    const struct step_options options = read_options(line);
    const char *cpus =
        options.cpus_per_task ? options.cpus_per_task : getenv(CRYO_STEP_CPUS_VARIABLE);
    if (raised_from) {
        share_job_memory(line, options.mem_per_cpu);
        /* slurmstepd has hidden the filter's count, so any that is set is the script's own. */
        if (had_no_count && !getenv("SLURM_NTASKS") && !getenv("SLURM_NPROCS") &&
            !counts_its_tasks(line, cpus != NULL))
            set_task_count(raised_from, cpus);
    } else if (cryo_equal(getenv("SLURM_NTASKS"), "1") && counts_its_tasks(line, false)) {
        unsetenv("SLURM_NTASKS");
        unsetenv("SLURM_NPROCS");
    }
}
