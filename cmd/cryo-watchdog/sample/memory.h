/* The time that a job loses to reclaim, swap and compaction, and its OOM kills. */
#ifndef CRYO_WATCHDOG_SAMPLE_MEMORY_H
#define CRYO_WATCHDOG_SAMPLE_MEMORY_H

#include "threads.h"

/* Start it zeroed. */
struct cryo_memory {
    bool has_counters;
    uint64_t waited_us;
    uint64_t refaults; /* these three are the node's */
    uint64_t compactions;
    uint64_t node_oom_kills;
    uint64_t job_oom_kills;
    bool counts_oom_kills; /* the job has a cgroup that does */

    /* When the job's cgroup, or failing that the node, last counted a kill; or 0. */
    double oom_kill_s;
    bool is_oom_kill_certain;
};

void cryo_memory_refresh(struct cryo_memory *memory, const struct cryo_cgroup_usage *usage,
                         const struct cryo_processes *processes, const struct cryo_threads *threads,
                         struct cryo_sample *sample);

/* The pages that the node has read back since it dropped them. */
uint64_t cryo_node_refaults(void);

#endif
