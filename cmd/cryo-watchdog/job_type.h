/* Finds the job's type, which decides whether it is allowed to sit idle. */
#ifndef CRYO_WATCHDOG_JOB_TYPE_H
#define CRYO_WATCHDOG_JOB_TYPE_H

#include "job_log.h"
#include "quote.h"
#include "sample/sampler.h"

/* Start it zeroed. */
struct cryo_job_type_search {
    struct cryo_quote quote; /* the type, if it came from the job file */
    double next_s;
    struct cryo_timed_call timed_call;
};

/* The application may write its job file late, so this keeps looking until it finds a type. */
void cryo_job_type_refresh(struct cryo_job_type_search *type, const struct cryo_sampler *sampler,
                           struct cryo_job_log *job_log, struct cryo_sample *sample);

#endif
