/* Learns the job's type, which decides whether it is idle by design. */
#ifndef CRYO_WATCHDOG_JOBTYPE_H
#define CRYO_WATCHDOG_JOBTYPE_H

#include "job_log.h"
#include "quote.h"
#include "sample/sampler.h"

/* Start it zeroed. */
struct cryo_jobtype {
    char name[CRYO_NAME_SIZE];
    struct cryo_quote quote; /* the name again, if it came from the job file */
    double next_s;
    struct cryo_timed_call timed_call;
};

/* The application may write its job file late, so it is looked for until it is found. */
void cryo_jobtype_refresh(struct cryo_jobtype *type, const struct cryo_sampler *sampler,
                          struct cryo_job_log *job_log, struct cryo_sample *sample);

#endif
