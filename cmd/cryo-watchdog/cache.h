/* Measures the job's cache, and warns when it outgrows its reservation or its filesystem. */
#ifndef CRYO_WATCHDOG_CACHE_H
#define CRYO_WATCHDOG_CACHE_H

#include "job_log.h"

/* Start it zeroed. */
struct cryo_cache_gauge {
    double held_mb;
    double peak_mb;
    bool is_measured;
    bool has_said_over;
    bool has_said_room;
    double room_mb;
    double counted_s;
    double cost_s;
    struct cryo_timed_call timed_call;
};

/* It skips turns, unless is_last, so that a cache of many files costs no more than one of few. */
void cryo_cache_gauge_read(struct cryo_cache_gauge *gauge, struct cryo_job_log *job_log,
                           bool is_last);

#endif
