/* Finds the neighbour: the process outside the job that takes most of the cores that it waits for.
 */
#ifndef CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H
#define CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H

#include "threads.h"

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
