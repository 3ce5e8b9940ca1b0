/* Finds who else runs on the cores of a job that waits for them. */
#ifndef CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H
#define CRYO_WATCHDOG_SAMPLE_NEIGHBOUR_H

#include "threads.h"

/* Start it zeroed. */
struct cryo_neighbours {
    struct cryo_rival *rivals; /* by pid */
    size_t count;
    double wanted_until_s;
    char name[CRYO_PHRASE_SIZE];
    struct cryo_timed_call timed_call;
};

/* It reads every process on the node, so it does so only for a window after the job has waited. */
void cryo_neighbours_refresh(struct cryo_neighbours *neighbours, double window_s,
                             const struct cryo_processes *processes,
                             const struct cryo_threads *threads, struct cryo_sample *sample);
void cryo_neighbours_free(struct cryo_neighbours *neighbours);

#endif
