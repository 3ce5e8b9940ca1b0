/* Asks cryo-stacks about the job's threads. */
#ifndef CRYO_WATCHDOG_STACKS_H
#define CRYO_WATCHDOG_STACKS_H

#include "job_log.h"
#include "sample/sampler.h"

/* Start it zeroed, but for the first two members. */
struct cryo_stacks {
    const struct cryo_sampler *sampler;
    struct cryo_job_log *job_log;
    bool has_said_forbidden;
};

/* Fills in the sample's look and waiting_in, from its busy threads. */
void cryo_stacks_look(struct cryo_stacks *stacks, struct cryo_sample *sample);

/* For the report, or NULL. The caller drops the reference. */
json_t *cryo_stacks_collect(struct cryo_stacks *stacks);

#endif
