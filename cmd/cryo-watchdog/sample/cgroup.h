/* Reads a job's cgroup, version 1 or 2, where Slurm makes one. */
#ifndef CRYO_WATCHDOG_SAMPLE_CGROUP_H
#define CRYO_WATCHDOG_SAMPLE_CGROUP_H

#include <limits.h>

#include "util/base.h"

/* The job's own cgroup in each hierarchy, such as "/slurm/uid_1/job_7"; empty where it has none. */
struct cryo_cgroup {
    const char *root; /* where they are mounted */
    char unified[512];
    char freezer[512];
    char memory[512];
};

/* In each of these, `lines` is the text of some process's /proc/PID/cgroup. */
void cryo_cgroup_find(struct cryo_cgroup *cgroup, const char *lines, uint32_t job_id);
bool cryo_cgroup_holds(const struct cryo_cgroup *cgroup, const char *lines);

/* Under proctrack/cgroup, `scontrol suspend` freezes a job, and its processes just look asleep. */
bool cryo_is_frozen(const char *lines, const char *root);

struct cryo_cgroup_usage {
    uint64_t cpu_us; /* of its steps' tasks, without slurmstepd and our helpers */
    uint64_t memory_wait_us;
    bool has_memory_wait;
    uint64_t memory_bytes;
    uint64_t memory_limit_bytes; /* or 0 */
    uint64_t oom_kills;
    bool has_oom_kills;
};

struct cryo_cgroup_usage cryo_cgroup_read(const struct cryo_cgroup *cgroup);

struct cryo_cgroup_memory {
    uint64_t anonymous_bytes; /* 0 if the job has no memory cgroup */
    uint64_t file_bytes;      /* with shared_bytes */
    uint64_t shared_bytes;    /* shared memory and files in tmpfs */
    bool has_refaults;
    uint64_t refaults; /* pages of files that were dropped, and read again */
};

struct cryo_cgroup_memory cryo_cgroup_memory(const struct cryo_cgroup *cgroup);

#endif
