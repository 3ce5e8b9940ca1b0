/* Measures how much memory a job holds, apart from page cache. */
#ifndef CRYO_WATCHDOG_SAMPLE_FOOTPRINT_H
#define CRYO_WATCHDOG_SAMPLE_FOOTPRINT_H

#include "io/timed_call.h"
#include "processes.h"
#include "report/usage.h"

/* Start it zeroed. */
struct cryo_footprint {
    uint64_t refaults;
    bool has_refaults;

    /* Without a cgroup: PSS divided by RSS, which corrects for pages that its processes share. */
    double pss_ratio;
    double checked_mb;
    double next_check_s;
    struct cryo_timed_call timed_call;
};

/* Fills in the memory levels. ram_cache_mb is the size of the files in its RAM cache. */
void cryo_footprint_read(struct cryo_footprint *footprint, const struct cryo_processes *processes,
                         double ram_cache_mb, const struct cryo_totals *totals,
                         struct cryo_levels *levels);

#endif
