#include "client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "step_size.h"
#include "undo.h"
#include "util/file.h"
#include "variables.h"

/* This command's words, each terminated. */
static char words[1 << 17];

/* Returns their length. */
static size_t read_words(void)
{
    const ssize_t got = cryo_file_peek(AT_FDCWD, "/proc/self/cmdline", words, sizeof words);

    return (size_t)CRYO_MAX(got, 0);
}

static bool has_option(size_t length, const char *start)
{
    for (size_t at = 0; at < length; at += strlen(words + at) + 1)
        if (cryo_after(words + at, start))
            return true;
    return false;
}

/* The length of the part of srun's command line that comes before the program and its arguments. */
static size_t own_length(spank_t spank, size_t length)
{
    char **argv = NULL;
    int argc = 0;

    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS)
        return length;
    for (; argc > 0 && length > 0; argc--)
        for (length--; length > 0 && words[length - 1];)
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
    const size_t all = read_words();
    const size_t length = all + 1 < sizeof words ? own_length(spank, all) : all;

    for (size_t i = 0; i < CRYO_COUNT(signs); i++) {
        const bool is_given = getenv(signs[i].variable) || has_option(length, signs[i].option);

        if (is_given && !strstr(own, signs[i].what))
            cryo_join(own, sizeof own, signs[i].what, ",");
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
        cryo_step_size_restore(words, read_words());
    else
        cryo_client_forget_parent_job();
    for (const struct cryo_option *option = cryo_option_table; is_in_job && option->name;
         option++) {
        char name[128] = CRYO_INHERITED_OPTION_PREFIX;

        cryo_join(name, sizeof name, option->variable);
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
        if (cryo_after(name, CRYO_ENV_UNDO))
            cryo_undo(name + strlen(CRYO_ENV_UNDO));
        if (name[0] && unsetenv(name) == 0)
            i = 0; /* unsetenv moves the later entries down */
        else
            i++;
    }
}
