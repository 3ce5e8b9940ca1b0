/* Applies Slurm's rules for inherited defaults and for what is set aside on a node. */
#include "filter/slurm_fields.h"

/* A partition's own figure, of either kind, replaces the cluster's. */
static uint64_t inherit_mb(struct cryo_memory own, struct cryo_memory cluster,
                           enum cryo_mem_kind kind)
{
    const struct cryo_memory memory = own.kind ? own : cluster;

    return memory.kind == kind ? memory.mb : 0;
}

static uint64_t inherit(uint64_t own, uint64_t cluster)
{
    return own != CRYO_NOT_SET ? own : cluster != CRYO_NOT_SET ? cluster : 0;
}

void cryo_partition_inherit(struct cryo_partition *partition, const struct cryo_slurm_defaults *own,
                            const struct cryo_slurm_defaults *cluster)
{
    const uint64_t cpus_per_gpu = inherit(own->def_cpus_per_gpu, cluster->def_cpus_per_gpu);

    partition->exclusive = own->exclusive || cluster->exclusive;
    partition->def_cpus_per_gpu = (uint32_t)CRYO_MIN(cpus_per_gpu, UINT16_MAX);
    partition->def_mem_per_gpu_mb = inherit(own->def_mem_per_gpu_mb, cluster->def_mem_per_gpu_mb);
    partition->def_mem_per_cpu_mb = inherit_mb(own->def_mem, cluster->def_mem, CRYO_MEM_PER_CPU);
    partition->def_mem_per_node_mb = inherit_mb(own->def_mem, cluster->def_mem, CRYO_MEM_PER_NODE);
    partition->max_mem_per_cpu_mb = inherit_mb(own->max_mem, cluster->max_mem, CRYO_MEM_PER_CPU);
    partition->max_mem_per_node_mb = inherit_mb(own->max_mem, cluster->max_mem, CRYO_MEM_PER_NODE);
}

int cryo_cluster_add_slurm_node(struct cryo_cluster *cluster, struct cryo_node_info node,
                                uint32_t cores_per_socket, uint32_t effective_cpus,
                                uint64_t mem_spec_limit_mb)
{
    const uint64_t cores = (uint64_t)node.sockets * cores_per_socket;

    /* Not ThreadsPerCore, because CPUs= may count cores on a node with SMT. */
    node.threads = cores ? (uint32_t)(node.cpus / cores) : 1;
    node.cpus = effective_cpus ? effective_cpus : node.cpus;
    node.mem_mb -= CRYO_MIN(mem_spec_limit_mb, node.mem_mb);
    return node.name && node.cpus ? cryo_cluster_add_node(cluster, &node) : 0;
}
