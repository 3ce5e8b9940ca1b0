/*
 * Derives nodes and partitions from Slurm's own fields. The plugin gets those by RPC and cryoctl
 * from scontrol; both come here, so that they see the same cluster.
 */
#ifndef CRYO_FILTER_SLURM_FIELDS_H
#define CRYO_FILTER_SLURM_FIELDS_H

#include "filter/cluster.h"
#include "filter/request.h"

#define CRYO_NOT_SET UINT64_MAX

/* What slurm.conf sets for the whole cluster, and a partition may set again. */
struct cryo_slurm_defaults {
    struct cryo_memory def_mem; /* DefMemPerCPU or DefMemPerNode; CRYO_MEM_DEFAULT if not set */
    struct cryo_memory max_mem; /* likewise */
    uint64_t def_cpus_per_gpu;  /* or CRYO_NOT_SET */
    uint64_t def_mem_per_gpu_mb;
    bool exclusive; /* select/linear, or an exclusive partition */
};

/* Sets those fields of partition, from its own values or else from the cluster's. */
void cryo_partition_inherit(struct cryo_partition *partition, const struct cryo_slurm_defaults *own,
                            const struct cryo_slurm_defaults *cluster);

/*
 * Adds a node whose cpus and mem_mb are CPUTot and RealMemory, and works out what jobs can use.
 * Slurm's placeholders, which have no name or no CPUs, are skipped.
 */
int cryo_cluster_add_slurm_node(struct cryo_cluster *cluster, struct cryo_node_info node,
                                uint32_t cores_per_socket, uint32_t effective_cpus,
                                uint64_t mem_spec_limit_mb);

#endif
