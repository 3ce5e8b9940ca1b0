/* From Slurm's records of nodes and reservations to a cryo_occupancy. */
#include "occupancy_feed.h"

#include "io/await.h"
#include "util/units.h"

/* A node that has not registered yet is about to. */
static bool is_down(const node_info_t *node)
{
    const uint32_t base = node->node_state & NODE_STATE_BASE;

    return base == NODE_STATE_DOWN || (node->node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) ||
           (base != NODE_STATE_UNKNOWN && (node->node_state & NODE_STATE_NO_RESPOND));
}

static void set_node(struct cryo_occupancy *occupancy, const struct cryo_cluster *cluster,
                     const node_info_t *node)
{
    if (!node->name)
        return;

    const struct cryo_node_load load = {.name = node->name,
                                        .down = is_down(node),
                                        .cpus = cryo_allocated_cpus(node),
                                        .mem_mb = cryo_allocated_mem_mb(node),
                                        .gres = node->gres_used};
    cryo_occupancy_set_node(occupancy, cluster, &load);
}

static int reserve_nodes(struct cryo_occupancy *occupancy, const struct cryo_cluster *cluster,
                         const node_info_msg_t *nodes, const int32_t *ranges)
{
    for (; ranges && ranges[0] >= 0; ranges += 2)
        for (int32_t i = ranges[0]; i <= ranges[1] && (uint32_t)i < nodes->record_count; i++)
            if (nodes->node_array[i].name &&
                cryo_occupancy_reserve(occupancy, cluster, nodes->node_array[i].name, NULL) != 0)
                return -1;
    return 0;
}

static int add_reservation(struct cryo_occupancy *occupancy, const struct cryo_cluster *cluster,
                           const node_info_msg_t *nodes, const reserve_info_t *info, time_t now)
{
    const bool is_loose = info->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES);
    const struct cryo_reservation reservation = {
        .name = info->name,
        .partition = info->partition,
        .kind = is_loose              ? CRYO_RESERVES_OTHER
                : info->core_spec_cnt ? CRYO_RESERVES_CORES
                                      : CRYO_RESERVES_NODES,
        .starts_in_min = cryo_minutes_until(info->start_time, info->end_time, now)};

    if (cryo_occupancy_add_reservation(occupancy, &reservation) != 0)
        return -1;
    for (uint32_t i = 0; i < info->core_spec_cnt; i++)
        if (cryo_occupancy_reserve(occupancy, cluster, info->core_spec[i].node_name,
                                   info->core_spec[i].core_id) != 0)
            return -1;
    return info->core_spec_cnt ? 0 : reserve_nodes(occupancy, cluster, nodes, info->node_inx);
}

struct cryo_occupancy *cryo_occupancy_read(const struct cryo_cluster *cluster,
                                           const node_info_msg_t *nodes,
                                           const reserve_info_msg_t *reservations)
{
    struct cryo_occupancy *occupancy = cryo_occupancy_create(cluster);

    if (!occupancy)
        return NULL;
    for (uint32_t i = 0; i < nodes->record_count; i++)
        set_node(occupancy, cluster, &nodes->node_array[i]);
    for (uint32_t i = 0; i < reservations->record_count; i++)
        if (add_reservation(occupancy, cluster, nodes, &reservations->reservation_array[i],
                            time(NULL)) != 0) {
            cryo_occupancy_destroy(occupancy);
            return NULL;
        }
    cryo_occupancy_finish(occupancy, cluster, cryo_now_s());
    return occupancy;
}
