/* Keeps the report's account of what the job asked for, was given and used. */
#ifndef CRYO_WATCHDOG_USAGE_LOG_H
#define CRYO_WATCHDOG_USAGE_LOG_H

#include "cache.h"
#include "sample/footprint.h"
#include "sample/gpus.h"

struct cryo_usage_log {
    const struct cryo_sampler *sampler;
    struct cryo_job_log *job_log;
    struct cryo_usage usage;
    struct cryo_footprint footprint;
    struct cryo_cache_gauge cache;
    int tallies;  /* a socket, or -1 */
    bool is_late; /* it took over a job that was running, whose tallies began before it did */
    double next_save_s;
};

/* meter must be zeroed. */
void cryo_usage_log_open(struct cryo_usage_log *meter, const struct cryo_sampler *sampler,
                         struct cryo_job_log *job_log, bool is_late);
void cryo_usage_log_add(struct cryo_usage_log *meter, const struct cryo_sample *sample,
                        const struct cryo_gpu_use *gpus);
void cryo_usage_log_close(struct cryo_usage_log *meter);

#endif
