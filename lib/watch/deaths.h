/*
 * Only a step's slurmstepd learns how its tasks end, and the job's watchdog may be another step's.
 * So each failure goes to the watchdog as a datagram, on a socket that has no file to clean up.
 */
#ifndef CRYO_WATCH_DEATHS_H
#define CRYO_WATCH_DEATHS_H

#include <sys/types.h>

#include "util/base.h"

struct cryo_death {
    uint32_t step_id;
    uint32_t rank;
    pid_t pid;
    int status; /* as from wait */
};

/* Never waits. It is lost if nobody listens. */
void cryo_death_tell(uid_t uid, uint32_t job_id, const struct cryo_death *death);

/* For this user's job. Returns a socket, or -1. */
int cryo_deaths_listen(uint32_t job_id);

/* The next one that root or this user has sent, and the process that sent it. */
bool cryo_death_next(int listener, struct cryo_death *death, pid_t *sender);

#endif
