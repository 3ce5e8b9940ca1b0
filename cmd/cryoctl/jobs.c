/* Parses `scontrol show job`, and finds a job's report. */
#include "jobs.h"

#include <stdlib.h>

#include "advice/summary.h"
#include "filter/gres.h"
#include "io/timed_call.h"
#include "protocol/admin_comment.h"
#include "run.h"
#include "slurm/key_value.h"
#include "util/units.h"

static const double READ_DEADLINE_S = 3;

char *cryo_jobs_fetch(const char *id, struct cryo_error *error)
{
    return cryo_capture((const char *const[]){"scontrol", "--all", "--", "show", "job", id, NULL},
                        id ? CRYO_ERRORS_HIDDEN : CRYO_ERRORS_SHOWN, error);
}

/* A value that runs to the end of its line, and so may hold spaces. */
static void copy_rest(const char *start, char *value, size_t size)
{
    start = start ? start : "";
    cryo_copy(value, CRYO_MIN(size, strcspn(start, "\n") + 1), start);
}

static void read_tres(const char *tres, struct cryo_known_job *job)
{
    const char *gpus = tres ? strstr(tres, "gres/gpu=") : NULL;
    const char *memory = tres ? strstr(tres, "mem=") : NULL;
    char size[32];

    job->gpus = gpus ? strtoull(gpus + strlen("gres/gpu="), NULL, 10) : 0;
    memory = memory ? memory + strlen("mem=") : "";
    cryo_copy(size, CRYO_MIN(sizeof size, strcspn(memory, ",") + 1), memory);
    (void)cryo_parse_size(size, &job->memory_mb);
}

static void read_words(char *record, struct cryo_known_job *job)
{
    const struct cryo_key_values words = cryo_key_values_cut(record, strlen(record));
    const char *user = cryo_value_of(words, "UserId");
    const char *state = cryo_value_of(words, "JobState");
    const char *run_time = cryo_value_of(words, "RunTime");
    const char *allocated = cryo_value_of(words, "AllocTRES");
    const char *number = user ? strrchr(user, '(') : NULL;

    job->uid = number ? (uid_t)strtoul(number + 1, NULL, 10) : (uid_t)-1;
    if (number)
        cryo_copy(job->user, CRYO_MIN(sizeof job->user, (size_t)(number - user) + 1), user);
    cryo_copy(job->state, sizeof job->state, state ? state : "");
    cryo_copy(job->run_time, sizeof job->run_time, run_time ? run_time : "");
    job->nodes = cryo_number_of(words, "NumNodes");
    job->cpus = cryo_number_of(words, "NumCPUs");
    read_tres(allocated ? allocated : cryo_value_of(words, "TRES"), job);
    /* If GPUs are not in AccountingStorageTRES, only the request shows them. */
    if (!job->gpus)
        job->gpus = cryo_gpus_count(cryo_value_of(words, "TresPerJob"));
    if (!job->gpus)
        job->gpus = cryo_gpus_count(cryo_value_of(words, "TresPerNode")) * job->nodes;
}

bool cryo_jobs_next(char **position, struct cryo_known_job *job)
{
    char *record = *position ? strstr(*position, "JobId=") : NULL;
    char comment[UINT16_MAX]; /* the most that accounting stores */
    struct cryo_comment_tag tag;

    if (!record)
        return false;

    /* Past the name, which could hold anything that looks like a field. */
    char *fields = strstr(record, "\n   UserId=");
    if ((*position = fields ? strstr(fields, "\n\nJobId=") : NULL))
        *(*position)++ = '\0';
    *job = (struct cryo_known_job){.id = (uint32_t)strtoul(record + strlen("JobId="), NULL, 10)};
    copy_rest(cryo_find_value(record, "JobName"), job->name, sizeof job->name);
    copy_rest(cryo_find_line_value(record, "StdErr"), job->places[0], PATH_MAX);
    if (!job->places[0][0]) /* later releases leave it empty unless it was named */
        copy_rest(cryo_find_line_value(record, "StdOut"), job->places[0], PATH_MAX);
    job->places[0][cryo_basename(job->places[0]) - job->places[0]] = '\0';
    copy_rest(cryo_find_line_value(record, "WorkDir"), job->places[1], PATH_MAX);
    copy_rest(cryo_find_line_value(fields ? fields : record, "AdminComment"), comment,
              sizeof comment);
    if (cryo_admin_comment_read(comment, &tag))
        cryo_copy(job->app, sizeof job->app, tag.app);
    read_words(fields ? fields : record, job);
    return true;
}

struct search {
    struct cryo_known_job job;
    json_t *report;
    struct cryo_error error;
};

static void search_places(void *argument)
{
    struct search *search = argument;
    const struct cryo_known_job *job = &search->job;

    cryo_fail(&search->error, "it has no directory");
    for (size_t i = CRYO_COUNT(job->places); i-- > 0 && !search->report;) {
        char path[PATH_MAX] = "";
        struct cryo_error cause = {"it is another job's"};
        uid_t owner = 0;

        if (job->places[i][0] != '/')
            continue;
        cryo_append(path, sizeof path, "%s%scryo-%u.json", job->places[i],
                    cryo_basename(job->places[i])[0] ? "/" : "", job->id);
        search->report = cryo_report_load(path, &owner, &cause);
        if (search->report &&
            (owner != job->uid || cryo_report_number(search->report, NULL, "job_id") != job->id)) {
            json_decref(search->report);
            search->report = NULL;
        }
        cryo_fail(&search->error, "%.300s: %.200s", path, cause.text);
    }
}

json_t *cryo_jobs_report(const struct cryo_known_job *job, struct cryo_error *error)
{
    struct search search = {.job = *job};
    struct cryo_timed_call timed_call = {0};

    if (!cryo_timed_call_run(&timed_call, search_places, &search, sizeof search, READ_DEADLINE_S))
        cryo_fail(&search.error, "its directory does not answer");
    *error = search.error;
    return search.report;
}
