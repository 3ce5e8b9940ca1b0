/* Reads which of the job's threads are busy, wait for a CPU, or wait for a file. */
#ifndef CRYO_WATCHDOG_SAMPLE_THREADS_H
#define CRYO_WATCHDOG_SAMPLE_THREADS_H

#include "blocked.h"
#include "processes.h"

struct cryo_thread {
    pid_t tid; /* first, for cryo_compare_ids */
    pid_t pid;
    char state;
    bool is_busy;
    bool has_run; /* since the last sample */
    enum cryo_file_wait file_wait;
    uint64_t run_ns;
    uint64_t wait_ns;
    uint64_t read_bytes;
    double busy_s; /* its CPU time in this sample, if it is busy */
};

enum {
    CRYO_MAX_THREADS_READ = 16384
};

/* Start it zeroed. */
struct cryo_threads {
    struct cryo_thread *all; /* sorted by tid */
    size_t count;
    double cpu_s;     /* in this sample, by the processes that were seen before */
    bool is_faulting; /* one is asleep in a page fault */
    struct cryo_blocked blocked;
};

/* Adds the changes since the last call to sample, whose `progress` must be known. */
void cryo_threads_refresh(struct cryo_threads *threads, const struct cryo_processes *processes,
                          struct cryo_sample *sample);

#endif
