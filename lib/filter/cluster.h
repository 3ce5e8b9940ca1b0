/*
 * What the filter knows of the cluster. Alike nodes share one shape, so the cost of a decision
 * follows the kinds of node and not their number. A finished cluster never changes.
 */
#ifndef CRYO_FILTER_CLUSTER_H
#define CRYO_FILTER_CLUSTER_H

#include "filter/gres.h"

/* One node as Slurm describes it. The strings are comma-separated lists and may be NULL. */
struct cryo_node_info {
    const char *name;
    const char *partitions;
    const char *gres;
    const char *features;
    uint32_t cpus; /* less any that are set aside for the system */
    uint32_t sockets;
    uint32_t threads; /* CPUs per core */
    uint64_t mem_mb;
    uint64_t tmp_mb;
};

/* Nodes of one shape that also have the same features. */
struct cryo_feature_group {
    char *features;
    size_t node_count;
};

struct cryo_shape {
    char *partitions;
    char *gres;
    uint32_t cpus;
    uint32_t sockets;
    uint32_t threads;
    uint64_t mem_mb;
    uint64_t tmp_mb;
    struct cryo_gpus gpus;
    bool gpus_unknown; /* gres could not be read */
    size_t node_count;
    char *hostlist; /* from malloc; whoever builds the cluster may put a shorter form here */
    struct cryo_feature_group *groups;
    size_t group_count;
};

struct cryo_node {
    char *name;
    size_t shape;
    size_t group;
};

/* The lists by which a partition lets jobs in or keeps them out. */
enum cryo_gate {
    CRYO_GATE_ALLOW_GROUPS,
    CRYO_GATE_ALLOW_ACCOUNTS,
    CRYO_GATE_DENY_ACCOUNTS,
    CRYO_GATE_ALLOW_QOS,
    CRYO_GATE_DENY_QOS,
    CRYO_GATE_ALLOC_NODES,
    CRYO_GATE_QOS,
    CRYO_GATE_COUNT,
};

#define CRYO_FOREVER UINT32_MAX

/* Cluster-wide defaults are already folded in. For limits and defaults, 0 means none. */
struct cryo_partition {
    char *name;
    bool is_default;
    bool hidden;
    bool exclusive; /* every job gets whole nodes */
    bool closed;    /* down, or only for root or reservations */
    bool is_down;   /* it starts no job */
    bool refuses_root;
    bool spans_nodes;      /* MinNodes is above 1 */
    bool has_unseen_nodes; /* Slurm does not describe future nodes, or some cloud ones */
    uint32_t max_cpus_per_node;
    uint32_t max_cpus_per_socket;
    uint32_t def_cpus_per_gpu;
    uint64_t def_mem_per_cpu_mb;
    uint64_t def_mem_per_node_mb;
    uint64_t def_mem_per_gpu_mb;
    uint64_t max_mem_per_cpu_mb;
    uint64_t max_mem_per_node_mb;
    uint32_t default_minutes; /* or CRYO_FOREVER */
    uint32_t max_minutes;
    char *gates[CRYO_GATE_COUNT]; /* NULL where anything goes */

    size_t *shapes; /* filled in by cryo_cluster_finish */
    size_t shape_count;
};

struct cryo_cluster {
    bool whole_sockets;     /* CR_Socket */
    bool one_task_per_core; /* CR_ONE_TASK_PER_CORE */
    bool steps_inherit_c;   /* srun takes its -c from the job */
    bool counts_memory;     /* CR_*Memory: a job's memory is not there for others */
    struct cryo_partition *partitions;
    size_t partition_count;
    struct cryo_shape *shapes;
    size_t shape_count;
    struct cryo_node *nodes; /* sorted by name */
    size_t node_count;
};

/* Create, add in any order, finish. Arguments are copied. NULL or -1 means out of memory. */
struct cryo_cluster *cryo_cluster_create(void);
int cryo_cluster_add_partition(struct cryo_cluster *cluster,
                               const struct cryo_partition *partition);
int cryo_cluster_add_node(struct cryo_cluster *cluster, const struct cryo_node_info *node);
int cryo_cluster_finish(struct cryo_cluster *cluster);
void cryo_cluster_destroy(struct cryo_cluster *cluster);

const struct cryo_partition *cryo_cluster_partition(const struct cryo_cluster *cluster,
                                                    const char *name, size_t length);
/* How many of such a node's CPUs all of the partition's jobs may have. */
uint32_t cryo_partition_cpus(const struct cryo_partition *partition,
                             const struct cryo_shape *shape);

const struct cryo_node *cryo_cluster_node(const struct cryo_cluster *cluster, const char *name);

#endif
