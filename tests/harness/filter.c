/*
 * usage: filter allocations | filter threads SECONDS
 * Runs job_submit/cryo in this process, as slurmctld would, beside a real cluster. It is linked so
 * that our allocations can be made to fail, and is built with ASan or TSan.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "options/options.h"
#include "protocol/variables.h"
#include "slurm/compat.h"

int init(void);
int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message);
char *slurm_xstrdup(const char *text);

static _Thread_local long allocations_left = -1;

static bool fails(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses):
 * ld's names */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails() ? NULL : __real_##name arguments;                                           \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))
WRAP(slurm_xcalloc,
     (size_t count, size_t size, bool a, bool b, const char *c, int d, const char *e),
     (count, size, a, b, c, d, e))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

static const struct kind {
    const char *script;
    const char *partition;
    const char *gpus;
    const char *option;
    const char *excluded;
    uint32_t tasks;
    uint16_t cpus_per_task;
    bool is_per_task; /* its GPUs are per task, and bound per task */
} KINDS[] = {
    {"W=cryosparcw; $W run", NULL, ":4", NULL, NULL, 24, NO_VAL16, false},
    {"cryosparcw run", "uniform", ":1", "cryo_min_vram=40G", "g[1-2]", 6, NO_VAL16, false},
    {"cryosparcw run", "mixed", ":2", "cryo_min_vram=40G", NULL, 1, 2, false},
    {"a=(1 2); f() { srun $P; }; P=relion_refine_mpi; srun $P", NULL, ":4", "cryo_cache=ram:1G",
     NULL, 5, 6, false},
    {"eval \"cryodrgn $(date)\"", "cpu", NULL, "cryo_explain=", NULL, 8, NO_VAL16, false},
    {"cryosparcw run", NULL, ":1", "cryo_cache=ram:1G", NULL, 4, 6, true},
};

static char **list_of(const char *first, const char *second)
{
    char **list = __real_slurm_xcalloc(3, sizeof *list, true, false, "", 0, "");

    list[0] = slurm_xstrdup(first);
    list[1] = slurm_xstrdup(second);
    return list;
}

static void make_job(const struct kind *kind, job_desc_msg_t *job)
{
    char text[256] = "";

    slurm_init_job_desc_msg(job);
    job->het_job_offset = NO_VAL;
    job->script = (char *)kind->script;
    job->partition = slurm_xstrdup(kind->partition);
    job->exc_nodes = slurm_xstrdup(kind->excluded);
    job->min_cpus = job->num_tasks = kind->tasks;
    job->cpus_per_task = kind->cpus_per_task;
    cryo_append(text, sizeof text, "%s%s", CRYO_GPU_PREFIX, kind->gpus);
    if (kind->is_per_task) {
        job->tres_per_task = slurm_xstrdup(text);
        job->tres_bind = slurm_xstrdup("gpu:per_task:1");
        cryo_append(text, sizeof text, "000");
        job->mem_per_tres = slurm_xstrdup(text);
    } else {
        job->tres_per_node = slurm_xstrdup(kind->gpus ? text : NULL);
    }
    job->environment = list_of("SLURM_NTASKS=0", "HOME=/home");
    job->env_size = 2;
    cryo_copy(text, sizeof text, CRYO_OPTION_PREFIX);
    cryo_append(text, sizeof text, "%s", kind->option);
    job->spank_job_env = list_of(text, NULL);
    job->spank_job_env_size = 1;
}

static void release(void *pointer)
{
    slurm_xfree(&pointer);
}

struct result {
    char text[1024];
    job_desc_msg_t rest; /* every field that the text leaves out */
};

static bool is_same(const struct result *a, const struct result *b)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): zeroed */
    return cryo_equal(a->text, b->text) && memcmp(&a->rest, &b->rest, sizeof a->rest) == 0;
}

/* Describes all that decides how the job runs, and frees it. */
static void finish(job_desc_msg_t *job, struct result *result)
{
    char **const strings[] = {&job->partition,     &job->exc_nodes,     &job->tres_per_node,
                              &job->tres_per_task, &job->tres_per_job,  &job->tres_bind,
                              &job->mem_per_tres,  &job->cpus_per_tres, &job->req_nodes};

    snprintf(result->text, sizeof result->text, "%u-%u %u %u", job->min_nodes, job->max_nodes,
             job->num_tasks, job->cpus_per_task);
    for (size_t i = 0; i < CRYO_COUNT(strings); i++) {
        cryo_append(result->text, sizeof result->text, " %s", *strings[i]);
        slurm_xfree((void **)strings[i]);
    }
    for (uint32_t i = 0; i < job->env_size; i++) {
        if (!cryo_after(job->environment[i], CRYO_ENV_PREFIX))
            cryo_append(result->text, sizeof result->text, " %s", job->environment[i]);
        release(job->environment[i]);
    }
    job->env_size = 0;
    slurm_xfree((void **)&job->environment);
    release(job->spank_job_env[0]);
    slurm_xfree((void **)&job->spank_job_env);
    slurm_xfree((void **)&job->admin_comment);
    memcpy(&result->rest, job, sizeof *job);
}

/* Submits a job while allocation number `failing` fails. Returns whether it was reached. */
static bool submit(const struct kind *kind, long failing, struct result *result)
{
    job_desc_msg_t job;
    char *message = NULL;

    make_job(kind, &job);
    allocations_left = failing;
    const int status = job_submit(&job, 0, &message);
    const bool has_failed = failing >= 0 && allocations_left < 0;
    allocations_left = -1;
    release(message);
    finish(&job, result);
    if (status != SLURM_SUCCESS)
        cryo_copy(result->text, sizeof result->text, "refused");
    return has_failed;
}

static struct result asked[CRYO_COUNT(KINDS)];
static struct result changed[CRYO_COUNT(KINDS)];

static void expect(bool holds, size_t kind, const char *what, const struct result *seen)
{
    if (holds)
        return;
    printf("job %zu %s: %s\n", kind, what, seen->text);
    exit(1);
}

static void fail_each_allocation(void)
{
    long total = 0;
    long unchanged = 0;

    for (size_t i = 0; i < CRYO_COUNT(KINDS); i++) {
        bool has_failed = true;

        for (long failing = 0; has_failed; failing++, total += has_failed) {
            struct result seen;

            has_failed = submit(&KINDS[i], failing, &seen);
            expect(is_same(&seen, &asked[i]) || is_same(&seen, &changed[i]), i,
                   "was half rewritten", &seen);
            unchanged += is_same(&seen, &asked[i]);
        }
    }
    printf("%ld allocations failed, and %ld jobs passed unchanged\n", total, unchanged);
}

static atomic_bool is_over;
static atomic_long submissions;

static void *keep_submitting(void *unused)
{
    while (!is_over) {
        const size_t i = (size_t)submissions++ % CRYO_COUNT(KINDS);
        struct result seen;

        submit(&KINDS[i], -1, &seen);
        expect(is_same(&seen, &changed[i]), i, "gave another result", &seen);
        usleep(100);
    }
    return unused;
}

static void submit_from_threads(long seconds)
{
    pthread_t threads[8];

    for (size_t i = 0; i < CRYO_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, keep_submitting, NULL);
    /* As a reconfigure does, this makes the plugin's thread load the nodes again. */
    for (long i = 0; i < seconds * 5; i++, usleep(200000))
        __atomic_add_fetch(&slurm_conf.last_update, 1, __ATOMIC_RELAXED);
    is_over = true;
    for (size_t i = 0; i < CRYO_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    printf("%ld submissions\n", (long)submissions);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    slurm_init(NULL);
    init();
    for (size_t i = 0; i < CRYO_COUNT(KINDS); i++) {
        job_desc_msg_t job;

        make_job(&KINDS[i], &job);
        finish(&job, &asked[i]);
        submit(&KINDS[i], -1, &changed[i]);
        expect(cryo_after(changed[i].text, "1-1 "), i, "was not changed", &changed[i]);
    }
    if (argc > 2)
        submit_from_threads(strtol(argv[2], NULL, 10));
    else
        fail_each_allocation();
    return 0;
}
