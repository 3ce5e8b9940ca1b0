/* Placing a step's tasks: their cores, memory and GPUs. */
#ifndef CRYO_SPANK_BIND_H
#define CRYO_SPANK_BIND_H

#include "placement/place.h"
#include "topology.h"

/* Start it zeroed. */
struct cryo_binding {
    bool is_wanted;
    bool has_cores; /* without them only GPUs are dealt */
    bool is_mpi_daemon;
    bool is_own_cpus; /* the user gave --cpu-bind or the like, and so on */
    bool is_own_memory;
    bool is_own_gpus;
    char step_gpus[CRYO_MAX_GPUS * CRYO_UUID_SIZE];
    struct cryo_node_topology topology;
    struct cryo_allocation allocation;
};

/* In slurmstepd, before it forks, for any step: takes srun's word out of the environment. */
void cryo_bind_hear_client(spank_t spank, struct cryo_binding *binding);

/* Next, for a step that is ours. Problems are logged, and leave the step unbound. */
void cryo_bind_prepare(spank_t spank, struct cryo_step *step, struct cryo_binding *binding);

/*
 * In the task, between fork and exec, after Slurm's own binding: only there does a device cgroup
 * show which GPUs it has. Fills in gpus with the step's, by address, if they are all known.
 */
void cryo_bind_apply(spank_t spank, struct cryo_step *step, struct cryo_binding *binding,
                     uint32_t task, struct cryo_gpu_list *gpus);

#endif
