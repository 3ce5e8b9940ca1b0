/* Carries out an action, through scancel and scontrol, which are the same in every Slurm release.
 */
#ifndef CRYO_WATCHDOG_ACTION_H
#define CRYO_WATCHDOG_ACTION_H

#include "exit_marker.h"
#include "io/child.h"
#include "job_log.h"

/* Start it zeroed, but for the first two members. */
struct cryo_actor {
    const struct cryo_sampler *sampler;
    struct cryo_job_log *job_log;
    struct cryo_action action; /* the one that was last begun */
    struct cryo_child command;
    double retry_s; /* when to try a failed one again, or 0 */
    bool has_said_failure;
    bool is_done;
    struct cryo_exit_marker marker;
};

void cryo_actor_begin(struct cryo_actor *actor, struct cryo_action action);

/* After each sample. It never waits, so a silent slurmctld cannot hold the watchdog. */
void cryo_actor_tend(struct cryo_actor *actor, bool is_still_due);

/* When the job works again. */
void cryo_actor_withdraw(struct cryo_actor *actor);

/* When the step has ended. */
void cryo_actor_close(struct cryo_actor *actor);

#endif
