/* Divides a step's cores, memory and GPUs among its tasks on one node. It never calls malloc. */
#ifndef CRYO_PLACEMENT_PLACE_H
#define CRYO_PLACEMENT_PLACE_H

#include "placement/machine.h"
#include "placement/workers.h"

enum {
    CRYO_MAX_TASKS = CRYO_MAX_CORES
};

struct cryo_allocation {
    const struct cryo_machine *machine;
    struct cryo_set cores;
    struct cryo_given_gpus gpus;
    struct cryo_workers workers;
    uint32_t task_count; /* from 1 to CRYO_MAX_TASKS */
    uint32_t ranks[CRYO_MAX_TASKS];
};

/* Where one task runs. `uses` and `sees` have a bit for each of the allocation's GPUs. */
struct cryo_place {
    struct cryo_set cores;
    struct cryo_set memory; /* NUMA nodes to prefer; empty for no preference */
    uint32_t uses;
    uint32_t sees;
    bool is_arranged; /* the step's cores were divided among its tasks */
};

/* The tasks' cores lie within the allocation, and together cover it. */
struct cryo_place cryo_place_task(const struct cryo_allocation *allocation, uint32_t task);

/* A GPU on whose socket the step has no core, or NULL. */
const struct cryo_machine_gpu *cryo_far_gpu(const struct cryo_allocation *allocation);

/* A comma-separated list, as in CUDA_VISIBLE_DEVICES, or of PCI addresses where they are known. */
struct cryo_gpu_list {
    char text[CRYO_MAX_GPUS * CRYO_UUID_SIZE];
};
struct cryo_gpu_list cryo_list_gpus(const struct cryo_given_gpus *gpus, uint32_t chosen,
                                    bool by_address);

/* Such as "CPUs 0-4; GPUs 0000:3b:00.0; memory near node 0". */
void cryo_describe_place(const struct cryo_allocation *allocation, const struct cryo_place *place,
                         char *text, size_t size);

#endif
