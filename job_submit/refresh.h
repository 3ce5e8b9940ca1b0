/*
 * The settings, nodes and limits that job_submit decides with. A background thread keeps them
 * fresh and saves the first two in StateSaveLocation, so job_submit itself does no I/O.
 */
#ifndef CRYO_JOB_SUBMIT_REFRESH_H
#define CRYO_JOB_SUBMIT_REFRESH_H

#include "filter/decide.h"

/* Neither fails, waits for slurmctld or minds being called again. */
void cryo_site_start(void);
void cryo_site_stop(void);

/* What site points to stays as it is until cryo_site_release. Its settings may be NULL. */
void cryo_site_acquire(struct cryo_site *site);
void cryo_site_release(void);

/* Those of a job that was just let through, which the nodes do not show yet. */
void cryo_site_count_gpus(uint64_t gpus);

#endif
