/* Reading what is free and what is reserved from slurmctld's answers. */
#ifndef CRYO_JOB_SUBMIT_OCCUPANCY_FEED_H
#define CRYO_JOB_SUBMIT_OCCUPANCY_FEED_H

#include "filter/occupancy.h"
#include "slurm/compat.h"

/* cluster must have been built from these nodes. Returns NULL when out of memory. */
struct cryo_occupancy *cryo_occupancy_read(const struct cryo_cluster *cluster,
                                           const node_info_msg_t *nodes,
                                           const reserve_info_msg_t *reservations);

#endif
