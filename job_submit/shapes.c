/* From Slurm's records of nodes and partitions to a cryo_cluster. */
#include "shapes.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "occupancy_feed.h"

static void read_job_defaults(cryo_list list, struct cryo_partition *partition)
{
    cryo_list_iterator iterator = list ? slurm_list_iterator_create(list) : NULL;
    const job_defaults_t *item = NULL;

    while (iterator && (item = slurm_list_next(iterator))) {
        if (item->type == JOB_DEF_CPU_PER_GPU)
            partition->def_cpus_per_gpu = (uint32_t)CRYO_MIN(item->value, UINT16_MAX);
        else if (item->type == JOB_DEF_MEM_PER_GPU)
            partition->def_mem_per_gpu_mb = item->value;
    }
    if (iterator)
        slurm_list_iterator_destroy(iterator);
}

/* One field holds either figure, and a partition's own replaces the cluster's. */
static void read_memory(uint64_t own, uint64_t inherited, uint64_t *per_cpu, uint64_t *per_node)
{
    const uint64_t value = own ? own : inherited;

    if (value < NO_VAL64)
        *(value & MEM_PER_CPU ? per_cpu : per_node) = value & ~MEM_PER_CPU;
}

static uint32_t unless_unlimited(uint32_t limit)
{
    return limit >= NO_VAL ? 0 : limit;
}

static char *gate(char *list)
{
    return list && strcasecmp(list, "ALL") != 0 ? list : NULL;
}

static bool has_unseen_nodes(const partition_info_t *info, const node_info_msg_t *nodes)
{
    for (const int32_t *range = info->node_inx; range && range[0] >= 0; range += 2)
        for (int32_t i = range[0]; i <= range[1]; i++)
            if ((uint32_t)i >= nodes->record_count || !nodes->node_array[i].name)
                return true;
    return false;
}

static int add_partition(struct cryo_cluster *cluster, const partition_info_t *info,
                         const slurm_conf_t *conf, const node_info_msg_t *nodes)
{
    const uint32_t max_minutes = info->max_time >= NO_VAL ? CRYO_FOREVER : info->max_time;
    struct cryo_partition partition = {
        .name = info->name,
        .is_default = info->flags & PART_FLAG_DEFAULT,
        .hidden = info->flags & PART_FLAG_HIDDEN,
        .exclusive = info->max_share == 0 || cryo_equal(conf->select_type, "select/linear"),
        .closed = info->state_up != PARTITION_UP || info->max_nodes == 0 ||
                  (info->flags & (PART_FLAG_ROOT_ONLY | PART_FLAG_REQ_RESV)),
        .is_down = !(info->state_up & PARTITION_SCHED),
        .refuses_root = info->flags & PART_FLAG_NO_ROOT,
        .spans_nodes = info->min_nodes > 1,
        .has_unseen_nodes = has_unseen_nodes(info, nodes),
        .max_cpus_per_node = unless_unlimited(info->max_cpus_per_node),
        .max_cpus_per_socket = unless_unlimited(CRYO_MAX_CPUS_PER_SOCKET(info)),
        .default_minutes = info->default_time == NO_VAL ? max_minutes : info->default_time,
        .max_minutes = max_minutes,
        .gates =
            {
                [CRYO_GATE_ALLOW_GROUPS] = gate(info->allow_groups),
                [CRYO_GATE_ALLOW_ACCOUNTS] = gate(info->allow_accounts),
                [CRYO_GATE_DENY_ACCOUNTS] = info->deny_accounts,
                [CRYO_GATE_ALLOW_QOS] = gate(info->allow_qos),
                [CRYO_GATE_DENY_QOS] = info->deny_qos,
                [CRYO_GATE_ALLOC_NODES] = gate(info->allow_alloc_nodes),
                [CRYO_GATE_QOS] = info->qos_char,
            },
    };

    read_memory(info->def_mem_per_cpu, conf->def_mem_per_cpu, &partition.def_mem_per_cpu_mb,
                &partition.def_mem_per_node_mb);
    read_memory(info->max_mem_per_cpu, conf->max_mem_per_cpu, &partition.max_mem_per_cpu_mb,
                &partition.max_mem_per_node_mb);
    read_job_defaults(conf->job_defaults_list, &partition);
    read_job_defaults(info->job_defaults_list, &partition);
    return cryo_cluster_add_partition(cluster, &partition);
}

static int add_node(struct cryo_cluster *cluster, const node_info_t *info)
{
    const uint32_t cores = (uint32_t)info->sockets * info->cores;
    const struct cryo_node_info node = {
        .name = info->name,
        .partitions = info->partitions,
        .gres = info->gres,
        .features = info->features,
        .cpus = info->cpus_efctv ? info->cpus_efctv : info->cpus,
        .sockets = info->sockets,
        .threads = cores ? info->cpus / cores : 1, /* CPUs= may count cores on a node with SMT */
        .mem_mb = info->real_memory - CRYO_MIN(info->mem_spec_limit, info->real_memory),
        .tmp_mb = info->tmp_disk,
    };

    return node.name && node.cpus ? cryo_cluster_add_node(cluster, &node) : 0;
}

static struct cryo_cluster *build(const slurm_conf_t *conf, partition_info_msg_t *partitions,
                                  node_info_msg_t *nodes)
{
    struct cryo_cluster *cluster = cryo_cluster_create();
    bool ok = cluster != NULL;

    slurm_populate_node_partitions(nodes, partitions);
    for (uint32_t i = 0; ok && i < partitions->record_count; i++)
        ok = add_partition(cluster, &partitions->partition_array[i], conf, nodes) == 0;
    for (uint32_t i = 0; ok && i < nodes->record_count; i++)
        ok = add_node(cluster, &nodes->node_array[i]) == 0;
    if (!ok || cryo_cluster_finish(cluster) != 0) {
        cryo_cluster_destroy(cluster);
        errno = ENOMEM;
        return NULL;
    }
    cluster->whole_sockets = conf->select_type_param & CRYO_SELECT_SOCKET;
    cluster->one_task_per_core = conf->select_type_param & CRYO_SELECT_ONE_TASK_PER_CORE;
    cluster->counts_memory = conf->select_type_param & CRYO_SELECT_MEMORY;
    cluster->steps_inherit_c = CRYO_STEPS_INHERIT_C;
    cryo_shapes_shorten(cluster);
    return cluster;
}

struct cryo_cluster *cryo_shapes_fetch(struct cryo_occupancy **occupancy)
{
    slurm_conf_t *conf = NULL; /* a copy, since Slurm 22.05 rewrites its own during a reconfigure */
    partition_info_msg_t *partitions = NULL;
    node_info_msg_t *nodes = NULL;
    reserve_info_msg_t *reservations = NULL;
    struct cryo_cluster *cluster = NULL;

    if (slurm_load_ctl_conf(0, &conf) == SLURM_SUCCESS && conf &&
        slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS &&
        partitions &&
        slurm_load_node(0, &nodes, SHOW_ALL | SHOW_LOCAL | SHOW_DETAIL) == SLURM_SUCCESS && nodes &&
        slurm_load_reservations(0, &reservations) == SLURM_SUCCESS && reservations)
        cluster = build(conf, partitions, nodes);
    if (cluster && !(*occupancy = cryo_occupancy_read(cluster, nodes, reservations))) {
        cryo_cluster_destroy(cluster);
        cluster = NULL;
        errno = ENOMEM;
    }

    const int failure = errno;
    if (conf)
        cryo_free_conf(conf);
    if (partitions)
        slurm_free_partition_info_msg(partitions);
    if (nodes)
        slurm_free_node_info_msg(nodes);
    if (reservations)
        slurm_free_reservation_info_msg(reservations);
    errno = failure;
    return cluster;
}

void cryo_shapes_shorten(struct cryo_cluster *cluster)
{
    for (size_t i = 0; i < cluster->shape_count; i++) {
        cryo_hostlist hosts = slurm_hostlist_create(cluster->shapes[i].hostlist);

        if (!hosts)
            continue;
        slurm_hostlist_uniq(hosts);
        char *ranges = slurm_hostlist_ranged_string_xmalloc(hosts);
        char *copy = ranges ? strdup(ranges) : NULL;
        if (copy) {
            free(cluster->shapes[i].hostlist);
            cluster->shapes[i].hostlist = copy;
        }
        slurm_xfree((void **)&ranges);
        slurm_hostlist_destroy(hosts);
    }
}
