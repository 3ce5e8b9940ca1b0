/* From a reading of the node's GPUs to what one job does with them. */
#ifndef CRYO_GPU_USE_H
#define CRYO_GPU_USE_H

#include "gpu/reading.h"

struct cryo_gpu_user {
    const char *given; /* a list, as cryo_gpu_is_listed reads it */
    bool has_device_open;
    double idle_percent;
    bool (*owns)(const void *job, pid_t pid);
    const void *job;
};

struct cryo_gpu_use {
    uint32_t count;                  /* of GPUs that it was given or uses */
    double percent;                  /* of its busiest */
    double mean_percent;             /* of them all */
    uint64_t memory_mb;              /* its own, on the one where it has most */
    char unknown[CRYO_PROBLEM_SIZE]; /* why it may be working all the same */
    const struct cryo_gpu *lost;
    const struct cryo_gpu *not_given; /* one that it uses all the same */
};

struct cryo_gpu_use cryo_gpu_use(const struct cryo_gpu_reading *reading,
                                 const struct cryo_gpu_user *user);

#endif
