/* A job's private cache directory, --cryo-cache. */
#ifndef CRYO_SPANK_CACHE_H
#define CRYO_SPANK_CACHE_H

#include "step.h"

/* As root, before the fork, in any step. If it cannot be had, the job is told and runs without it.
 */
void cryo_job_cache_join(spank_t spank, struct cryo_step *step);

/* In the task, as the user, who may see other mounts than slurmstepd did. */
void cryo_job_cache_export(spank_t spank, struct cryo_step *step);

/* As root, when the step's processes are gone. The last step to leave removes it. */
void cryo_job_cache_leave(struct cryo_step *step);

#endif
