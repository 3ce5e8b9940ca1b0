/* Builds the table of which nodes are up, what is free on them and what is reserved. */
#include "filter/occupancy.h"

#include "util/array.h"
#include "util/set.h"
#include "util/text.h"

struct cryo_occupancy *cryo_occupancy_create(const struct cryo_cluster *cluster)
{
    struct cryo_occupancy *occupancy = calloc(1, sizeof *occupancy);

    if (!occupancy)
        return NULL;
    occupancy->cluster = cluster;
    occupancy->nodes = calloc(cluster->node_count + 1, sizeof *occupancy->nodes);
    occupancy->up = calloc(cluster->node_count + 1, sizeof *occupancy->up);
    occupancy->up_start = calloc(cluster->shape_count + 2, sizeof *occupancy->up_start);
    if (!occupancy->nodes || !occupancy->up || !occupancy->up_start) {
        cryo_occupancy_destroy(occupancy);
        return NULL;
    }
    for (size_t i = 0; i < cluster->node_count; i++)
        cryo_occupancy_set_node(occupancy,
                                &(struct cryo_node_load){.name = cluster->nodes[i].name});
    return occupancy;
}

/* Slurm 22.05 writes GPUs that have no type as "gpu:(null):2". */
static bool read_used_gpus(const char *gres, struct cryo_gpus *used)
{
    static const char no_type[] = ":(null)";
    char text[1024];

    cryo_copy(text, sizeof text, gres ? gres : "");
    for (char *at = text; (at = strstr(at, no_type));)
        memmove(at, at + strlen(no_type), strlen(at + strlen(no_type)) + 1);
    return cryo_gpus_parse(text, used, NULL);
}

static uint64_t minus(uint64_t total, uint64_t used)
{
    return total - CRYO_MIN(total, used);
}

void cryo_occupancy_set_node(struct cryo_occupancy *occupancy, const struct cryo_node_load *load)
{
    const struct cryo_cluster *cluster = occupancy->cluster;
    const struct cryo_node *node = cryo_cluster_node(cluster, load->name);
    struct cryo_gpus used;

    if (!node)
        return;
    if (!read_used_gpus(load->gres, &used))
        used.kinds = 0;

    const struct cryo_shape *shape = &cluster->shapes[node->shape];
    struct cryo_node_state *state = &occupancy->nodes[node - cluster->nodes];
    state->down = load->down;
    state->whole_reserved_in_min = state->cores_reserved_in_min = CRYO_FOREVER;
    state->free_cpus = (uint32_t)minus(shape->cpus, load->cpus);
    state->free_mem_mb = minus(shape->mem_mb, load->mem_mb);
    for (size_t i = 0; i < shape->gpus.kinds; i++)
        state->free_gpus[i] = (uint32_t)minus(shape->gpus.kind[i].count,
                                              cryo_gpus_of_type(&used, shape->gpus.kind[i].type));
}

int cryo_occupancy_add_reservation(struct cryo_occupancy *occupancy,
                                   const struct cryo_reservation *reservation)
{
    struct cryo_reservation *all =
        cryo_grow(occupancy->reservations, occupancy->reservation_count, sizeof *all);

    if (!all)
        return -1;
    occupancy->reservations = all;

    struct cryo_reservation *copy = &all[occupancy->reservation_count++];
    *copy = (struct cryo_reservation){
        .name = strdup(reservation->name),
        .partition = reservation->partition ? strdup(reservation->partition) : NULL,
        .kind = reservation->kind,
        .starts_in_min = reservation->starts_in_min};
    return copy->name && (copy->partition || !reservation->partition) ? 0 : -1;
}

int cryo_occupancy_reserve(struct cryo_occupancy *occupancy, const char *node, const char *cores)
{
    const struct cryo_cluster *cluster = occupancy->cluster;
    struct cryo_reservation *latest = &occupancy->reservations[occupancy->reservation_count - 1];
    const struct cryo_node *found = cryo_cluster_node(cluster, node);

    if (!found)
        return 0;

    size_t *nodes = cryo_grow(latest->nodes, latest->node_count, sizeof *nodes);
    if (!nodes)
        return -1;
    latest->nodes = nodes;
    nodes[latest->node_count++] = (size_t)(found - cluster->nodes);

    struct cryo_node_state *state = &occupancy->nodes[found - cluster->nodes];
    uint32_t *from_min = cores ? &state->cores_reserved_in_min : &state->whole_reserved_in_min;
    const struct cryo_shape *shape = &cluster->shapes[found->shape];
    struct cryo_set ids;
    const uint64_t cpus =
        cores && cryo_set_parse(cores, &ids) ? cryo_times(cryo_set_count(&ids), shape->threads) : 0;

    *from_min = CRYO_MIN(*from_min, latest->starts_in_min);
    state->reserved_cpus += (uint32_t)CRYO_MIN(cpus, shape->cpus - state->reserved_cpus);
    if (latest->starts_in_min == 0)
        state->free_cpus = (uint32_t)minus(state->free_cpus, cpus);
    return 0;
}

void cryo_occupancy_finish(struct cryo_occupancy *occupancy, double now_s)
{
    const struct cryo_cluster *cluster = occupancy->cluster;
    /* A counting sort by shape. Filling a shape's part moves next[shape] to where it ends. */
    size_t *next = occupancy->up_start + 1;

    occupancy->period = (uint64_t)(now_s / CRYO_OCCUPANCY_PERIOD_S);
    for (size_t i = 0; i < cluster->node_count; i++) {
        occupancy->nodes[i].max_free_cpus[0] = occupancy->nodes[i].free_cpus;
        next[cluster->nodes[i].shape + 1] += !occupancy->nodes[i].down;
    }
    for (size_t shape = 0; shape < cluster->shape_count; shape++)
        next[shape + 1] += next[shape];
    for (size_t i = 0; i < cluster->node_count; i++)
        if (!occupancy->nodes[i].down)
            occupancy->up[next[cluster->nodes[i].shape]++] = i;
}

void cryo_occupancy_keep_history(struct cryo_occupancy *occupancy,
                                 const struct cryo_occupancy *earlier)
{
    const struct cryo_cluster *cluster = occupancy->cluster;
    const uint64_t passed = occupancy->period - earlier->period;

    for (size_t i = 0; i < cluster->node_count; i++) {
        const struct cryo_node *same = cryo_cluster_node(earlier->cluster, cluster->nodes[i].name);
        uint32_t *max = occupancy->nodes[i].max_free_cpus;

        for (uint64_t age = passed; same && age < CRYO_OCCUPANCY_PERIODS; age++)
            max[age] = CRYO_MAX(
                max[age],
                earlier->nodes[same - earlier->cluster->nodes].max_free_cpus[age - passed]);
    }
}

void cryo_occupancy_destroy(struct cryo_occupancy *occupancy)
{
    if (!occupancy)
        return;
    for (size_t i = 0; i < occupancy->reservation_count; i++) {
        free(occupancy->reservations[i].name);
        free(occupancy->reservations[i].partition);
        free(occupancy->reservations[i].nodes);
    }
    free(occupancy->reservations);
    free(occupancy->nodes);
    free(occupancy->up);
    free(occupancy->up_start);
    free(occupancy);
}

const struct cryo_reservation *cryo_occupancy_reservation(const struct cryo_occupancy *occupancy,
                                                          const char *name)
{
    for (size_t i = 0; name && occupancy && i < occupancy->reservation_count; i++)
        if (cryo_equal(occupancy->reservations[i].name, name))
            return &occupancy->reservations[i];
    return NULL;
}

uint32_t cryo_minutes_until(time_t start, time_t end, time_t now)
{
    if (now >= end)
        return CRYO_FOREVER;
    return start <= now ? 0 : (uint32_t)CRYO_MIN((start - now) / 60 + 1, CRYO_FOREVER);
}
