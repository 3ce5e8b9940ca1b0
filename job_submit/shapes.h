/* Asking the running slurmctld for its nodes and partitions. */
#ifndef CRYO_JOB_SUBMIT_SHAPES_H
#define CRYO_JOB_SUBMIT_SHAPES_H

#include "filter/occupancy.h"

/*
 * Also sets *occupancy. Returns NULL with errno set to a Slurm error. It makes RPCs that need
 * slurmctld's locks, so a call from job_submit, which holds them, would deadlock.
 */
struct cryo_cluster *cryo_shapes_fetch(struct cryo_occupancy **occupancy);

/* Rewrites each shape's host list as ranges, such as g[1-400]. */
void cryo_shapes_shorten(struct cryo_cluster *cluster);

#endif
