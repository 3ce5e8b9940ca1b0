/* Finds a job's processes on this node, whichever step they are in, and totals their counters. */
#ifndef CRYO_WATCHDOG_SAMPLE_PROCESSES_H
#define CRYO_WATCHDOG_SAMPLE_PROCESSES_H

#include "cgroup.h"
#include "io/proc.h"
#include "judge/sample.h"

/* Each includes the children that the process has reaped. */
enum cryo_counter {
    CRYO_CPU_TICKS,
    CRYO_MAJOR_FAULTS,
    CRYO_WRITTEN_BYTES,
    CRYO_STORAGE_BYTES,
    CRYO_COUNTER_COUNT,
};

struct cryo_process {
    pid_t pid;
    ino_t inode; /* of its directory in /proc, which a later process with this pid does not share */
    bool is_member;
    bool is_active;  /* a member that is running the job's own code: not a zombie, not a helper */
    bool is_lasting; /* it was a member at the last sample too */
    struct cryo_stat stat; /* fresh only for members */
    uint64_t counters[CRYO_COUNTER_COUNT];
    uint64_t most_resident_pages;
};

/* Start it zeroed, but for the first three members. */
struct cryo_processes {
    uint32_t job_id;
    pid_t first_task;
    const struct cryo_cgroup *cgroup;
    struct cryo_process *all; /* every process on the node, by pid */
    size_t count;

    /* In the latest sample, by lasting processes themselves. */
    double own_cpu_s;
    double system_cpu_s;
    double minor_faults;
};

#define CRYO_EACH_ACTIVE(process, processes)                                                       \
    for (const struct cryo_process *(process) = cryo_next_active(processes, NULL); (process);      \
         (process) = cryo_next_active(processes, process))

const struct cryo_process *cryo_next_active(const struct cryo_processes *processes,
                                            const struct cryo_process *after);

/* Adds the changes since the last call to sample. */
void cryo_processes_refresh(struct cryo_processes *processes, struct cryo_sample *sample);

const struct cryo_process *cryo_processes_find(const struct cryo_processes *processes, pid_t pid);

/* Whether it is srun, mpirun or one of their kin, which start ranks and pass signals on. */
bool cryo_process_is_launcher(const struct cryo_process *process);

void cryo_processes_free(struct cryo_processes *processes);

#endif
