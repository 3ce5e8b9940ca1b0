/* Whose a process is, in words. */
#ifndef CRYO_WATCHDOG_SAMPLE_OWNER_H
#define CRYO_WATCHDOG_SAMPLE_OWNER_H

#include <sys/types.h>

#include "io/timed_call.h"

/* Such as "process 12 (python, user alice, job 7)", less what cannot be seen. */
struct cryo_owner {
    char text[160];
    uint32_t job_id; /* or 0 */
};

/* The timed_call looks up the user's name, which may wait on a directory service. */
struct cryo_owner cryo_owner_of(pid_t pid, struct cryo_timed_call *timed_call);

#endif
