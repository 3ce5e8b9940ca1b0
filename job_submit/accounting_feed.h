/* Asking the running slurmctld for its users, associations and QOSes. */
#ifndef CRYO_JOB_SUBMIT_ACCOUNTING_FEED_H
#define CRYO_JOB_SUBMIT_ACCOUNTING_FEED_H

#include "filter/accounting.h"

/* Whether slurm.conf has Slurm enforce associations, which it does whenever it enforces limits. */
bool cryo_accounting_is_enforced(void);

/* Returns NULL with errno set. Like cryo_shapes_fetch, it must not be called from job_submit. */
struct cryo_accounting *cryo_accounting_fetch(void);

#endif
