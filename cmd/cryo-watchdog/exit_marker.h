/* Tells an application's GUI that the watchdog has ended its job, as the job itself cannot. */
#ifndef CRYO_WATCHDOG_EXIT_MARKER_H
#define CRYO_WATCHDOG_EXIT_MARKER_H

#include "sample/sampler.h"

/* Start it zeroed. */
struct cryo_exit_marker {
    char failure[PATH_MAX];
    char success[PATH_MAX];
    struct cryo_timed_call timed_call;
};

/* While the job's processes live: reads the directory from their command lines. */
void cryo_exit_marker_find(struct cryo_exit_marker *marker, const struct cryo_sampler *sampler);

/* Creates the failure marker, once, if one was found and the job has not marked its success. */
void cryo_exit_marker_leave(struct cryo_exit_marker *marker, double deadline_s);

#endif
