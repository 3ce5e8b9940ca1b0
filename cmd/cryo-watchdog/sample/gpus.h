/* Adds a job's GPUs to its samples, if it was given any or opens one. */
#ifndef CRYO_WATCHDOG_SAMPLE_GPUS_H
#define CRYO_WATCHDOG_SAMPLE_GPUS_H

#include "gpu/use.h"
#include "io/gpu_probe.h"
#include "sampler.h"

struct cryo_gpu_sampler {
    struct cryo_probe probe;
    char program[PATH_MAX];
    double retry_s; /* after a failure, when to start another probe */
    enum cryo_probe_answer answer;
    struct cryo_gpu_reading reading;
    struct cryo_gpu_use use;
};

/* gpus must be zeroed, and must not move afterwards. */
void cryo_gpu_sampler_open(struct cryo_gpu_sampler *gpus, const struct cryo_watchdog_args *args);
/* Updates `reading`, waiting for at most wait_s. */
void cryo_gpu_sampler_read(struct cryo_gpu_sampler *gpus, const struct cryo_judge_config *config,
                           double wait_s);

void cryo_gpu_sampler_refresh(struct cryo_gpu_sampler *gpus, const struct cryo_sampler *sampler,
                              struct cryo_sample *sample);

#endif
