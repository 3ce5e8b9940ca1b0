/* Measures the time that a job loses to reclaim, swap and compaction, and notices OOM kills. */
#ifndef CRYO_WATCHDOG_SAMPLE_MEMORY_H
#define CRYO_WATCHDOG_SAMPLE_MEMORY_H

#include "threads.h"

/* Start it zeroed. */
struct cryo_memory_pressure {
    bool has_counters;
    uint64_t waited_us;
    uint64_t refaults; /* these three are the node's */
    uint64_t compactions;
    uint64_t node_oom_kills;
    uint64_t job_oom_kills;
    bool counts_oom_kills; /* the job has a cgroup that counts them */

    /* When the job's cgroup, or failing that the node, last counted a kill; or 0. */
    double oom_kill_s;
    bool is_oom_kill_certain;
};

void cryo_memory_pressure_refresh(struct cryo_memory_pressure *memory,
                                  const struct cryo_cgroup_usage *usage,
                                  const struct cryo_processes *processes,
                                  const struct cryo_threads *threads, struct cryo_sample *sample);

/* How many pages the node has dropped from memory and then read again. */
uint64_t cryo_node_refaults(void);

#endif
