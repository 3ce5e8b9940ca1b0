/*
 * What changes on a cluster from minute to minute: which nodes are up, what is free on them, and
 * the reservations. It belongs to one cryo_cluster, and is never saved.
 */
#ifndef CRYO_FILTER_OCCUPANCY_H
#define CRYO_FILTER_OCCUPANCY_H

#include <time.h>

#include "filter/cluster.h"

/* Free CPUs are remembered for this many periods: half a minute in all. */
enum {
    CRYO_OCCUPANCY_PERIODS = 6,
    CRYO_OCCUPANCY_PERIOD_S = 5,
};

struct cryo_node_state {
    bool down;                      /* it starts no job: down, drained or not responding */
    uint32_t whole_reserved_in_min; /* minutes until a reservation: 0 is now, CRYO_FOREVER never */
    uint32_t cores_reserved_in_min;
    uint32_t reserved_cpus; /* in all reservations of cores, present or future */
    uint32_t free_cpus;
    uint32_t max_free_cpus[CRYO_OCCUPANCY_PERIODS]; /* in each period, the latest first */
    uint64_t free_mem_mb;
    uint32_t free_gpus[CRYO_MAX_GPU_KINDS]; /* indexed like the GPU kinds of its shape */
};

enum cryo_reservation_kind {
    CRYO_RESERVES_NODES,
    CRYO_RESERVES_CORES,
    CRYO_RESERVES_OTHER, /* its jobs may also run outside its nodes, if it has any */
};

/* is_flexible stands for the flag FLEX or ANY_NODES. */
static inline enum cryo_reservation_kind cryo_reservation_kind(bool is_flexible, bool has_cores)
{
    return is_flexible ? CRYO_RESERVES_OTHER
           : has_cores ? CRYO_RESERVES_CORES
                       : CRYO_RESERVES_NODES;
}

struct cryo_reservation {
    char *name;
    char *partition; /* for its jobs that name none; may be NULL */
    enum cryo_reservation_kind kind;
    uint32_t starts_in_min; /* 0 if it has begun */
    size_t *nodes;          /* indexes into the cluster's */
    size_t node_count;
};

struct cryo_occupancy {
    const struct cryo_cluster *cluster;
    struct cryo_node_state *nodes; /* one for each node of the cluster, in its order */
    struct cryo_reservation *reservations;
    size_t reservation_count;
    uint64_t period;

    /* The nodes that are up, sorted by shape. Those of shape i start at up[up_start[i]]. */
    size_t *up;
    size_t *up_start;
};

/* What is allocated on one node. */
struct cryo_node_load {
    const char *name;
    bool down;
    uint32_t cpus;
    uint64_t mem_mb;
    const char *gres; /* in use: "gpu:a100:2(IDX:0-1)" */
};

/*
 * Create, set the nodes, add the reservations, finish. A node that is not set is up and idle.
 * NULL or -1 means out of memory.
 */
struct cryo_occupancy *cryo_occupancy_create(const struct cryo_cluster *cluster);
void cryo_occupancy_set_node(struct cryo_occupancy *occupancy, const struct cryo_node_load *load);
int cryo_occupancy_add_reservation(struct cryo_occupancy *occupancy,
                                   const struct cryo_reservation *reservation);
/* Adds a node to the latest reservation. cores is like "0-2,5", or NULL for the whole node. */
int cryo_occupancy_reserve(struct cryo_occupancy *occupancy, const char *node, const char *cores);
void cryo_occupancy_finish(struct cryo_occupancy *occupancy, double now_s);
void cryo_occupancy_destroy(struct cryo_occupancy *occupancy);

/* Copies the history of free CPUs from an earlier occupancy. Both must be finished. */
void cryo_occupancy_keep_history(struct cryo_occupancy *occupancy,
                                 const struct cryo_occupancy *earlier);

const struct cryo_reservation *cryo_occupancy_reservation(const struct cryo_occupancy *occupancy,
                                                          const char *name);

/* The value for starts_in_min, which is CRYO_FOREVER for a reservation that has ended. */
uint32_t cryo_minutes_until(time_t start, time_t end, time_t now);

#endif
