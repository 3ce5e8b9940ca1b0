/* How much memory a job holds, with page cache apart. */
#ifndef CRYO_WATCHDOG_SAMPLE_FOOTPRINT_H
#define CRYO_WATCHDOG_SAMPLE_FOOTPRINT_H

#include "io/timed_call.h"
#include "processes.h"
#include "report/usage.h"

/* Start it zeroed. */
struct cryo_footprint {
    uint64_t refaults;
    bool has_refaults;

    /* Without a cgroup: how much of the processes' sum is left once shared pages count once. */
    double unshared;
    double checked_mb;
    double next_check_s;
    struct cryo_timed_call timed_call;
};

/* Fills in the memory levels. ram_cache_mb is what its RAM cache holds. */
void cryo_footprint_read(struct cryo_footprint *footprint, const struct cryo_processes *processes,
                         double ram_cache_mb, const struct cryo_totals *totals,
                         struct cryo_levels *levels);

#endif
