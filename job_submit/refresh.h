/*
 * The context that job_submit decides with. A background thread keeps it up to date, so job_submit
 * itself does no I/O.
 */
#ifndef CRYO_JOB_SUBMIT_REFRESH_H
#define CRYO_JOB_SUBMIT_REFRESH_H

#include "filter/decide.h"

/* Neither fails or waits for slurmctld, and both may be called again. */
void cryo_refresh_start(void);
void cryo_refresh_stop(void);

/* The context stays valid until cryo_context_release. Its settings may be NULL. */
struct cryo_context cryo_context_acquire(void);
void cryo_context_release(void);

/* Counts the GPUs of a job that was just accepted, which the occupancy does not show yet. */
void cryo_context_add_gpus(const struct cryo_request *request);

#endif
