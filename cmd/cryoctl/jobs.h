/* The jobs that Slurm remembers, and where their reports are. */
#ifndef CRYO_CRYOCTL_JOBS_H
#define CRYO_CRYOCTL_JOBS_H

#include <jansson.h>
#include <limits.h>
#include <sys/types.h>

#include "util/text.h"

/* Several of the strings are the user's own, and may not be printable. */
struct cryo_known_job {
    uint32_t id;
    uid_t uid;
    char user[CRYO_NAME_SIZE];
    char name[128];
    char state[24];
    char run_time[24];
    char app[CRYO_NAME_SIZE]; /* from the tag in AdminComment, or empty */
    uint64_t nodes;
    uint64_t cpus;
    uint64_t gpus;
    uint64_t memory_mb;
    char places[2][PATH_MAX]; /* the directories that may hold its report */
};

/* Returns scontrol's text for one job, or for all if id is NULL. The caller frees it. */
char *cryo_jobs_fetch(const char *id, struct cryo_error *error);

/* Start with *position at that text, which is modified. Returns false after the last job. */
bool cryo_jobs_next(char **position, struct cryo_known_job *job);

/* The job's report, or NULL, also if its filesystem hangs. The caller drops the reference. */
json_t *cryo_jobs_report(const struct cryo_known_job *job, struct cryo_error *error);

#endif
