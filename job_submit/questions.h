/* Tells nodes and `cryoctl doctor` about the controller's settings, in answer to a trial job. */
#ifndef CRYO_JOB_SUBMIT_QUESTIONS_H
#define CRYO_JOB_SUBMIT_QUESTIONS_H

#include "config/settings.h"
#include "slurm/compat.h"

/*
 * Returns true if the job is a node's question. It must then be refused, which spares slurmctld
 * from scheduling it.
 */
bool cryo_answer_question(const struct cryo_settings *settings, const job_desc_msg_t *job,
                          char **message);

#endif
