/* Measures the job's --cryo-cache, and warns when it outgrows its reservation or its filesystem. */
#ifndef CRYO_WATCHDOG_CACHE_SIZE_H
#define CRYO_WATCHDOG_CACHE_SIZE_H

#include "job_log.h"

/* Start it zeroed. */
struct cryo_cache_size {
    bool is_measured;
    double used_mb;
    double peak_mb;
    double free_mb;    /* on its filesystem */
    double measured_s; /* when it was last measured */
    double cost_s;     /* how long that took */
    bool has_warned_over;
    bool has_warned_full;
    struct cryo_timed_call timed_call;
};

/* A cache that is slow to measure is measured less often. With is_last, it never skips for that. */
void cryo_cache_size_refresh(struct cryo_cache_size *size, struct cryo_job_log *job_log,
                             bool is_last);

#endif
