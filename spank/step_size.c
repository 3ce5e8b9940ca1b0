/*
 * A raise gives a job a task count, and spreads its memory over more CPUs. A step such as
 * `srun -c1` takes none of the new CPUs, so it would have fewer tasks or less memory than without
 * us. The filter cannot see such a step in a file that the script calls, but srun can.
 */
#include "step_size.h"

#include <argz.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../job_submit/compat.h"
#include "config/options.h"
#include "undo.h"

/* What srun's command line says of the step's size. A text is NULL if it says nothing. */
struct step {
    const char *tasks;
    const char *tasks_per_node;
    char *cpus_per_task;
    const char *cpus_per_gpu;
    bool divides_tasks; /* by node, socket, core or GPU */
    bool is_exact;
    bool sets_mem_per_cpu;
};

enum long_option {
    OPTION_OTHER = 256,
    OPTION_TASKS_PER_NODE,
    OPTION_TASKS_PER_PART,
    OPTION_CPUS_PER_GPU,
    OPTION_EXACT,
    OPTION_MEM_PER_CPU,
};

static const char short_options[] =
    "+:A:B:b:c:C:d:D:e:EG:hHi:I::J:k::K::lL:m:M:n:N:o:Op:q:Qr:sS:t:T:uvVw:W:x:XZ";

/* Reading stops at the value of an option that is not listed, if a space parts the two. */
static const struct option long_options[] = {
    {"ntasks", required_argument, NULL, 'n'},
    {"cpus-per-task", required_argument, NULL, 'c'},
    {"ntasks-per-node", required_argument, NULL, OPTION_TASKS_PER_NODE},
    {"tasks-per-node", required_argument, NULL, OPTION_TASKS_PER_NODE},
    {"ntasks-per-socket", required_argument, NULL, OPTION_TASKS_PER_PART},
    {"ntasks-per-core", required_argument, NULL, OPTION_TASKS_PER_PART},
    {"ntasks-per-gpu", required_argument, NULL, OPTION_TASKS_PER_PART},
    {"cpus-per-gpu", required_argument, NULL, OPTION_CPUS_PER_GPU},
    {"exact", no_argument, NULL, OPTION_EXACT},
    {"exclusive", optional_argument, NULL, OPTION_EXACT},
    {"mem-per-cpu", required_argument, NULL, OPTION_MEM_PER_CPU},
    {"chdir", required_argument, NULL, OPTION_OTHER},
    {"cpu-bind", required_argument, NULL, OPTION_OTHER},
    {"distribution", required_argument, NULL, OPTION_OTHER},
    {"error", required_argument, NULL, OPTION_OTHER},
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
    {"mpi", required_argument, NULL, OPTION_OTHER},
    {"nodelist", required_argument, NULL, OPTION_OTHER},
    {"nodes", required_argument, NULL, OPTION_OTHER},
    {"output", required_argument, NULL, OPTION_OTHER},
    {"time", required_argument, NULL, OPTION_OTHER},
    {0},
};

static void note_option(int option, char *value, struct step *step)
{
    if (option == 'n')
        step->tasks = value;
    else if (option == 'c')
        step->cpus_per_task = value;
    else if (option == OPTION_TASKS_PER_NODE)
        step->tasks_per_node = value;
    else if (option == OPTION_CPUS_PER_GPU)
        step->cpus_per_gpu = value;
    step->divides_tasks |= option == OPTION_TASKS_PER_NODE || option == OPTION_TASKS_PER_PART;
    step->is_exact |= option == OPTION_EXACT;
    step->sets_mem_per_cpu |= option == OPTION_MEM_PER_CPU;
}

/* srun resets getopt before its own use. */
static struct step read_step(char *words, size_t length)
{
    const size_t count = argz_count(words, length);
    char **argv = (char **)calloc(count + 1, sizeof *argv);
    struct step step = {0};
    int option = 0;

    if (!argv)
        return step;
    argz_extract(words, length, argv);
    optind = 0;
    while ((option = getopt_long((int)count, argv, short_options, long_options, NULL)) != -1)
        note_option(option, optarg, &step);
    free((void *)argv);
    return step;
}

/* 1 if text is NULL or no count. */
static uint32_t count_in(const char *text)
{
    uint32_t count = 0;

    return text && cryo_parse_count(text, &count) && count ? count : 1;
}

static const char *cpus_per_task(const struct step *step)
{
    return step->cpus_per_task ? step->cpus_per_task : getenv(CRYO_STEP_CPUS_VARIABLE);
}

static uint64_t task_count(const struct step *step)
{
    const char *tasks = step->tasks ? step->tasks : step->tasks_per_node;

    return count_in(tasks ? tasks : getenv("SLURM_NTASKS"));
}

/*
 * With the raised count, `srun -c $SLURM_CPUS_PER_TASK --mem-per-cpu=4G` would ask for more memory
 * than its job has. No variable overrides an option, so the count is lowered in srun's own argv,
 * which starts at program_invocation_name and has the same layout as `words`.
 */
static void lower_typed_cpus(const struct step *step, const char *words, uint32_t job_cpus)
{
    const uint64_t most = job_cpus / task_count(step);

    if (!step->sets_mem_per_cpu || most == 0 || count_in(step->cpus_per_task) <= most)
        return;

    char *in_argv = program_invocation_name + (step->cpus_per_task - words);
    const size_t width = strlen(step->cpus_per_task);
    if (strcmp(in_argv, step->cpus_per_task) != 0)
        return;
    (void)snprintf(step->cpus_per_task, width + 1, "%0*" PRIu64, (int)width, most);
    memcpy(in_argv, step->cpus_per_task, width + 1);
}

/* Whether the step takes CPUs or memory by its own figures, which fit the job as it was asked. */
static bool has_own_size(const struct step *step, uint32_t job_cpus)
{
    const char *cpus = cpus_per_task(step);
    const uint64_t tasks = task_count(step);

    /* A step that uses the raised -c has its memory, unless it multiplies the two itself. */
    if (cpus && cryo_filter_set("SLURM_CPUS_PER_TASK", cpus))
        return step->sets_mem_per_cpu && !step->cpus_per_task && tasks <= job_cpus;
    if (step->cpus_per_gpu)
        return !cryo_filter_set("SLURM_CPUS_PER_GPU", step->cpus_per_gpu);
    return (cpus || step->is_exact || step->sets_mem_per_cpu || getenv("SLURM_EXACT") ||
            getenv("SLURM_EXCLUSIVE")) &&
           tasks * count_in(cpus) <= job_cpus;
}

static void undo_raise(void)
{
    static const char *const names[] = {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK",
                                        "SLURM_TRES_PER_TASK", "SLURM_CPUS_PER_GPU",
                                        "SLURM_MEM_PER_CPU"};

    for (size_t i = 0; i < CRYO_COUNT(names); i++)
        cryo_undo(names[i]);
}

/* Whether the job has a task count only because the filter gave it one. */
static bool has_added_task_count(void)
{
    return cryo_equal(getenv(CRYO_ENV_UNDO "SLURM_NTASKS"), "1|") &&
           cryo_equal(getenv("SLURM_NTASKS"), "1");
}

void cryo_step_size_restore(char *words, size_t length)
{
    const char *raised_from = getenv(CRYO_ENV_RAISED_FROM);

    if (!raised_from && !has_added_task_count())
        return;

    const struct step step = read_step(words, length);
    const uint32_t job_cpus = count_in(raised_from);
    if (raised_from)
        lower_typed_cpus(&step, words, job_cpus);

    const bool is_restored = raised_from && has_own_size(&step, job_cpus);
    if (is_restored)
        undo_raise();
    if (!has_added_task_count() || step.tasks)
        return;
    if (step.divides_tasks) {
        cryo_undo("SLURM_NTASKS");
        cryo_undo("SLURM_NPROCS");
    } else if (is_restored && cpus_per_task(&step)) {
        /* With no task count, Slurm starts a task for every -c CPUs of the job. */
        const uint32_t tasks = job_cpus / count_in(cpus_per_task(&step));
        const struct cryo_shown count = cryo_show_count(CRYO_MAX(tasks, 1));

        setenv("SLURM_NTASKS", count.text, 1);
        setenv("SLURM_NPROCS", count.text, 1);
    }
}
