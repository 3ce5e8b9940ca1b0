/* Which GPUs each task will use: by the program's own rule, or as they are dealt out. */
#ifndef CRYO_PLACEMENT_WORKERS_H
#define CRYO_PLACEMENT_WORKERS_H

#include "apps/profile.h"

enum cryo_layout {
    CRYO_LAYOUT_WHOLE, /* every task may use every core and GPU */
    CRYO_LAYOUT_DEALT, /* gpu-per-task */
    CRYO_LAYOUT_LED,   /* rank 0 uses no GPU, and the others' threads are spread over them */
    CRYO_LAYOUT_PEERS, /* every rank takes one GPU, in turn */
};

struct cryo_workers {
    enum cryo_layout layout;
    const char *choice; /* the user's GPUs for each rank, such as "0:1:2,3"; or empty */
    uint32_t threads;
};

/* From a step's command. The result points into argv. */
struct cryo_workers cryo_workers_of(const struct cryo_profile *profile, char *const *argv,
                                    size_t argc);

/*
 * A bit for each of the step's GPUs on this node that a task uses. ranks are those of the step's
 * tasks on this node. 0 means none, or that it cannot be told.
 */
uint32_t cryo_worker_gpus(const struct cryo_workers *workers, const uint32_t *ranks,
                          uint32_t task_count, uint32_t task, uint32_t gpu_count);

#endif
