/* The busy-GPU guard: names strangers on the job's GPUs, and GPUs that the job takes from others.
 */
#ifndef CRYO_WATCHDOG_GUARD_H
#define CRYO_WATCHDOG_GUARD_H

#include "job_log.h"
#include "sample/gpus.h"

/* Start it zeroed, but for the first three members. */
struct cryo_gpu_guard {
    struct cryo_sampler *sampler;
    struct cryo_gpus *gpus;
    struct cryo_job_log *job_log;
    pid_t named[8];
    size_t named_count;
    bool has_said_failure;
    bool has_said_not_given;
    struct cryo_timed_call timed_call;
};

/* For `wait` and `fail`, while the tasks are held. Returns whether the program may start. */
bool cryo_guard_launch(struct cryo_gpu_guard *guard);

/* For `warn`, until NVML first answers or `seconds` have passed. */
void cryo_guard_first_look(struct cryo_gpu_guard *guard, double seconds);

/* After each sample. */
void cryo_guard_tend(struct cryo_gpu_guard *guard);

#endif
