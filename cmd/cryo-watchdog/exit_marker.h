/*
 * Creates the file, such as RELION_JOB_EXIT_FAILURE, that tells a GUI that its job has been ended.
 */
#ifndef CRYO_WATCHDOG_EXIT_MARKER_H
#define CRYO_WATCHDOG_EXIT_MARKER_H

#include "sample/sampler.h"

/* Start it zeroed. */
struct cryo_exit_marker {
    char failure[PATH_MAX];
    char success[PATH_MAX];
    struct cryo_timed_call timed_call;
};

/* Reads the directory from the job's command lines, so call it while its processes still run. */
void cryo_exit_marker_find(struct cryo_exit_marker *marker, const struct cryo_sampler *sampler);

/* Creates the failure marker, once, if one was found and the job has not marked its success. */
void cryo_exit_marker_create(struct cryo_exit_marker *marker, double deadline_s);

#endif
