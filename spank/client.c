/* In sbatch, salloc and srun: drops a parent job's variables, and leaves notes for slurmstepd. */
#include "client.h"

#include <stdlib.h>
#include <unistd.h>

#include "command_line.h"
#include "options.h"
#include "protocol/variables.h"
#include "step_size.h"

/* The length of the part of srun's command line that comes before the program and its arguments. */
static size_t own_length(spank_t spank, struct cryo_command_line line)
{
    size_t length = line.length;
    char **argv = NULL;
    int argc = 0;

    if (line.is_cut || spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS)
        return length;
    for (; argc > 0 && length > 0; argc--)
        for (length--; length > 0 && line.words[length - 1];)
            length--;
    return length;
}

void cryo_client_note_binding(spank_t spank)
{
    /* srun accepts the start of an option. */
    static const struct {
        const char *option;
        const char *variable;
        const char *what;
    } signs[] = {
        {"--cpu-b", "SLURM_CPU_BIND", "cpus"},   {"--cpu_", "SLURM_CPU_BIND", "cpus"},
        {"--hin", "SLURM_HINT", "cpus"},         {"--threads-", "SLURM_THREADS_PER_CORE", "cpus"},
        {"--mem-b", "SLURM_MEM_BIND", "memory"}, {"--mem_", "SLURM_MEM_BIND", "memory"},
        {"--gpu-b", "SLURM_GPU_BIND", "gpus"},   {"--tres-b", "SLURM_TRES_BIND", "gpus"},
        {"--accel", "SLURM_ACCEL_BIND", "gpus"},
    };
    char own[64] = "";
    struct cryo_command_line line = cryo_command_line_read();

    line.length = own_length(spank, line);
    for (size_t i = 0; i < CRYO_COUNT(signs); i++) {
        const bool is_given =
            getenv(signs[i].variable) || cryo_command_line_has(line, signs[i].option);

        if (is_given && !strstr(own, signs[i].what))
            cryo_append(own, sizeof own, "%s,", signs[i].what);
    }
    if (own[0])
        setenv(CRYO_ENV_OWN_BINDING, own, 1);
}

static void forget_tuning(void)
{
    const char *tuned = getenv(CRYO_ENV_TUNED);
    char list[256];
    char *rest = list;

    cryo_copy(list, sizeof list, tuned ? tuned : "");
    for (const char *name = NULL, *value = NULL; cryo_next_tuned(&rest, &name, &value);)
        if (cryo_equal(getenv(name), value))
            unsetenv(name);
}

static void forget_cache(void)
{
    const char *cache = getenv(CRYO_ENV_CACHE);

    for (const char *const *name = cryo_cache_variables; cache && *name; name++)
        if (cryo_equal(getenv(*name), cache))
            unsetenv(*name);
}

/* What srun's job was given at submission, if srun runs inside one. */
static struct cryo_options of_job;
static bool is_in_job;

void cryo_client_start_srun(void)
{
    struct cryo_error unused;

    is_in_job = getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID");
    if (is_in_job)
        cryo_step_size_before_options();
    else
        cryo_client_forget_parent_job();
    for (const struct cryo_option *option = cryo_option_table; is_in_job && option->name;
         option++) {
        char name[128] = CRYO_INHERITED_OPTION_PREFIX;

        cryo_append(name, sizeof name, "%s", option->variable);
        if (getenv(name))
            (void)cryo_option_set(option, getenv(name), &of_job, &unused);
    }
}

void cryo_client_check_step(void)
{
    const struct cryo_options *own = cryo_spank_options_given();

    if (is_in_job && own->min_vram_mb > of_job.min_vram_mb)
        slurm_error("cryo: --cryo-min-vram is not applied to a step, whose job already has its "
                    "GPUs; give it to sbatch or salloc");
    if (is_in_job && own->cache_mb > of_job.cache_mb)
        setenv(CRYO_ENV_UNRESERVED, "1", 1);
}

static void set_or_unset(const char *name, const char *value)
{
    if (*value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

/* Puts a variable back as stock Slurm would have had it, unless the job has since changed it. */
static void undo(const char *entry)
{
    char text[2048];
    char *rest = text;

    cryo_copy(text, sizeof text, entry);

    const char *name = strsep(&rest, "=");
    const char *ours = strsep(&rest, "|");
    const char *now = getenv(name);
    if (!rest || !cryo_equal(now ? now : "", ours))
        return;
    set_or_unset(name, rest);
    /* Scripts for Slurm 22.05 export this copy. */
    if (cryo_equal(name, "SLURM_CPUS_PER_TASK") && cryo_equal(getenv("SRUN_CPUS_PER_TASK"), ours))
        set_or_unset("SRUN_CPUS_PER_TASK", rest);
}

void cryo_client_forget_parent_job(void)
{
    forget_tuning();
    forget_cache();
    for (size_t i = 0; environ && environ[i];) {
        const char *variable = environ[i];
        const size_t length = strcspn(variable, "=");
        char name[128] = "";

        if (length < sizeof name && variable[length] &&
            (cryo_after(variable, CRYO_ENV_PREFIX) || cryo_after(variable, CRYO_OPTION_PREFIX) ||
             cryo_after(variable, CRYO_INHERITED_OPTION_PREFIX)))
            memcpy(name, variable, length);
        if (!name[0] || unsetenv(name) != 0) {
            i++;
        } else if (cryo_after(variable, CRYO_ENV_UNDO)) {
            undo(variable + strlen(CRYO_ENV_UNDO));
            i = 0; /* unsetenv moves the later entries down */
        }
    }
}
