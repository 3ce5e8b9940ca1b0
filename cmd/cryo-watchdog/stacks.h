/* Runs cryo-stacks on the job's threads. */
#ifndef CRYO_WATCHDOG_STACKS_H
#define CRYO_WATCHDOG_STACKS_H

#include "job_log.h"
#include "sample/sampler.h"

/* Fills in the sample's stack_state and waiting_in, from its busy threads. */
void cryo_stacks_read_state(const struct cryo_sampler *sampler, struct cryo_job_log *job_log,
                            struct cryo_sample *sample);

/* Returns the stacks for the report, or NULL. The caller drops the reference. */
json_t *cryo_stacks_collect(const struct cryo_sampler *sampler, struct cryo_job_log *job_log);

#endif
