/* Keeps the report's figures of what the job has used up to date. */
#ifndef CRYO_WATCHDOG_USAGE_LOG_H
#define CRYO_WATCHDOG_USAGE_LOG_H

#include "cache_size.h"
#include "sample/footprint.h"
#include "sample/gpus.h"

struct cryo_usage_log {
    const struct cryo_sampler *sampler;
    struct cryo_job_log *job_log;
    struct cryo_usage usage;
    struct cryo_footprint footprint;
    struct cryo_cache_size cache;
    int listener; /* for CRYO_EVENT_RUSAGE, or -1 */
    bool is_late; /* it took over a running job, so a step's rusage includes time before that */
    double next_save_s;
};

/* usage_log must be zeroed. */
void cryo_usage_log_open(struct cryo_usage_log *usage_log, const struct cryo_sampler *sampler,
                         struct cryo_job_log *job_log, bool is_late);
void cryo_usage_log_add(struct cryo_usage_log *usage_log, const struct cryo_sample *sample,
                        const struct cryo_gpu_use *gpus);
void cryo_usage_log_close(struct cryo_usage_log *usage_log);

#endif
