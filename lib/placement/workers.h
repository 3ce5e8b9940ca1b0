/* Predicts which GPUs each task of a step will use. */
#ifndef CRYO_PLACEMENT_WORKERS_H
#define CRYO_PLACEMENT_WORKERS_H

#include "apps/profile.h"

enum cryo_layout {
    CRYO_LAYOUT_WHOLE,        /* every task may use every core and GPU */
    CRYO_LAYOUT_GPU_PER_TASK, /* --cryo-bind=gpu-per-task divides the GPUs among the tasks */
    CRYO_LAYOUT_LEADER,       /* rank 0 uses no GPU; the other ranks' threads share them */
    CRYO_LAYOUT_PEERS,        /* every rank takes one GPU, in turn */
};

struct cryo_workers {
    enum cryo_layout layout;
    const char *gpu_list; /* the user's GPUs for each rank, such as "0:1:2,3"; or empty */
    uint32_t threads;
};

/* From a step's command. The result points into argv. */
struct cryo_workers cryo_workers_of(const struct cryo_profile *profile, char *const *argv,
                                    size_t argc);

/*
 * The GPUs that a task uses, as a bit for each of the step's GPUs on this node; 0 if none or
 * unknown. ranks holds the rank of each task on this node.
 */
uint32_t cryo_worker_gpus(const struct cryo_workers *workers, const uint32_t *ranks,
                          uint32_t task_count, uint32_t task, uint32_t gpu_count);

#endif
