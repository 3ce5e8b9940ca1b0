/* What Slurm gives a request on each node. It shares no code with the filter's own model. */
#ifndef CRYO_TESTS_SLURM_MODEL_H
#define CRYO_TESTS_SLURM_MODEL_H

#include "trial.h"

static inline uint32_t nodes_of(const struct cryo_request *request)
{
    return CRYO_MAX(request->min_nodes, 1);
}

static inline uint64_t tasks_of(const struct cryo_request *request)
{
    return request->tasks ? request->tasks / nodes_of(request) : 1;
}

static inline uint64_t gpus_of(const struct cryo_request *request)
{
    return cryo_gpus_total(&request->gpus[CRYO_PER_NODE]) +
           cryo_gpus_total(&request->gpus[CRYO_PER_JOB]) / nodes_of(request);
}

static inline uint64_t cpus_of(const struct cryo_request *request)
{
    return CRYO_MAX(tasks_of(request) * CRYO_MAX(request->cpus_per_task, 1),
                    request->cpus_per_gpu * gpus_of(request));
}

static inline struct cryo_memory memory_of(const struct trial *trial,
                                           const struct cryo_request *request)
{
    return request->memory.kind ? request->memory
                                : (struct cryo_memory){CRYO_MEM_PER_CPU, trial->def_mem_per_cpu_mb};
}

static inline uint64_t mem_of(const struct trial *trial, const struct cryo_request *request)
{
    const struct cryo_memory memory = memory_of(trial, request);

    if (memory.kind == CRYO_MEM_PER_CPU)
        return memory.mb * cryo_round_up(cpus_of(request), trial->threads);
    return memory.kind == CRYO_MEM_PER_GPU ? memory.mb * gpus_of(request) : memory.mb;
}

/* A bit for each node that could hold the request by itself. */
static inline unsigned holders(const struct trial *trial, const struct cryo_request *request)
{
    unsigned bits = 0;

    for (size_t i = 0; i < trial->node_count; i++)
        if (trial->nodes[i].gpus >= gpus_of(request) && trial->nodes[i].cpus >= cpus_of(request) &&
            trial->nodes[i].mem_mb >= mem_of(trial, request))
            bits |= 1U << i;
    return bits;
}

#endif
