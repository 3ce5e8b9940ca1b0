/* Takes one sample of a running job, except for its GPUs and stacks, which need helper programs. */
#ifndef CRYO_WATCHDOG_SAMPLE_SAMPLER_H
#define CRYO_WATCHDOG_SAMPLE_SAMPLER_H

#include "files.h"
#include "neighbour.h"
#include "protocol/watchdog_args.h"
#include "ranks.h"

struct cryo_sampler {
    const struct cryo_watchdog_args *args;
    struct cryo_cgroup cgroup;
    struct cryo_processes processes;
    struct cryo_threads threads;
    struct cryo_files files;
    struct cryo_memory_pressure memory;
    struct cryo_neighbours neighbours;
    struct cryo_ranks ranks;
    double last_s;
    uint64_t cgroup_cpu_us;
    bool has_nvidia_device;
    bool has_other_gpu;
};

/* The sampler must not move afterwards. */
void cryo_sampler_open(struct cryo_sampler *sampler, const struct cryo_watchdog_args *args);
/* The last log line is left in `files`, for the caller to decide who may see it. */
void cryo_sampler_take(struct cryo_sampler *sampler, struct cryo_sample *sample);
/* Lists the job's processes without taking a sample. What they have used so far is not counted. */
void cryo_sampler_find_processes(struct cryo_sampler *sampler);

void cryo_sampler_close(struct cryo_sampler *sampler);

#endif
