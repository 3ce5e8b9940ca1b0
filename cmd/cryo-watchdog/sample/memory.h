/* Measures a job's memory use, the time that it loses for lack of memory, and its OOM kills. */
#ifndef CRYO_WATCHDOG_SAMPLE_MEMORY_H
#define CRYO_WATCHDOG_SAMPLE_MEMORY_H

#include "report/usage.h"
#include "threads.h"

/* Counters of the whole node, from /proc/vmstat. */
struct cryo_vmstat {
    uint64_t refaults; /* pages that were dropped from memory and then read again */
    uint64_t compactions;
    uint64_t oom_kills;
};

struct cryo_vmstat cryo_vmstat_read(void);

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

/* Start it zeroed. */
struct cryo_memory_pressure {
    bool has_counters; /* the next two are filled in, from the last sample */
    struct cryo_cgroup_usage cgroup;
    struct cryo_vmstat node;

    /* When the job's cgroup, or failing that the node, last counted a kill; or 0. */
    double oom_kill_s;
    bool is_oom_kill_certain;
};

void cryo_memory_pressure_refresh(struct cryo_memory_pressure *memory,
                                  const struct cryo_cgroup_usage *usage,
                                  const struct cryo_processes *processes,
                                  const struct cryo_threads *threads, struct cryo_sample *sample);

#endif
