/* Tells an application's GUI that the watchdog has ended its job, as the job itself cannot. */
#ifndef CRYO_WATCHDOG_MARKER_H
#define CRYO_WATCHDOG_MARKER_H

#include "sample/sampler.h"

/* Start it zeroed. */
struct cryo_marker {
    char failure[PATH_MAX];
    char success[PATH_MAX];
    struct cryo_errand errand;
};

/* While the job's processes live: reads the directory from their command lines. */
void cryo_marker_find(struct cryo_marker *marker, const struct cryo_sampler *sampler);

/* Creates the failure marker, once, if one was found and the job has not marked its success. */
void cryo_marker_leave(struct cryo_marker *marker, double deadline_s);

#endif
