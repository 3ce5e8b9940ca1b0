/* One submission, start to finish: read the descriptor, decide, and write the decision back. */
#ifndef CRYO_JOB_SUBMIT_FILTER_H
#define CRYO_JOB_SUBMIT_FILTER_H

#include "filter/decide.h"
#include "slurm/compat.h"

/* Returns what job_submit should. */
int cryo_filter(const struct cryo_site *site, job_desc_msg_t *job, char **message);

#endif
