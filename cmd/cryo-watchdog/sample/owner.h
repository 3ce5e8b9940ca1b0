/* Describes another process for a message: its name, its user and its job. */
#ifndef CRYO_WATCHDOG_SAMPLE_OWNER_H
#define CRYO_WATCHDOG_SAMPLE_OWNER_H

#include <sys/types.h>

#include "io/timed_call.h"

/* Such as "process 12 (python, user alice, job 7)". What cannot be seen is left out. */
struct cryo_owner {
    char text[160];
};

/* Looking up the user's name is a timed call, because a directory service may hang. */
struct cryo_owner cryo_owner_of(pid_t pid, struct cryo_timed_call *timed_call);

#endif
