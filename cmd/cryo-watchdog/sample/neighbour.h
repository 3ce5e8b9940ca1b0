/* Names processes outside the job, such as a neighbour that takes the job's cores. */
#ifndef CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H
#define CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H

#include "threads.h"

/* Such as "process 12 (python, user alice, job 7)". What cannot be seen is left out. */
struct cryo_owner {
    char text[160];
};

/* Looking up the user's name is a timed call, because a directory service may hang. */
struct cryo_owner cryo_owner_of(pid_t pid, struct cryo_timed_call *timed_call);

/* Start it zeroed. */
struct cryo_neighbours {
    bool has_baseline; /* the last sample read the CPU time of the other processes too */
    double wanted_until_s;
    char name[CRYO_PHRASE_SIZE];
    struct cryo_timed_call timed_call;
};

/* This reads every process on the node, so it works only for a window after the job has waited. */
void cryo_neighbours_refresh(struct cryo_neighbours *neighbours, double window_s,
                             struct cryo_processes *processes, const struct cryo_threads *threads,
                             struct cryo_sample *sample);

#endif
