/*
 * Reads the cluster from scontrol. cryoctl links no Slurm library, so that it still starts after
 * Slurm is upgraded.
 */
#ifndef CRYOCTL_SCONTROL_H
#define CRYOCTL_SCONTROL_H

#include <limits.h>

#include "filter/occupancy.h"
#include "filter/request.h"
#include "util/text.h"

/* Returns a finished cluster, or NULL. slurm_conf gets the path that slurmctld runs with. */
struct cryo_cluster *cryo_scontrol_cluster(char slurm_conf[PATH_MAX], struct cryo_error *error);

/* Reads what is free now, without the filter's history of the last half minute. NULL on error. */
struct cryo_occupancy *cryo_scontrol_occupancy(const struct cryo_cluster *cluster,
                                               struct cryo_error *error);

/* Expands a list such as g[1-3], or NULL. Free the result with cryo_scontrol_free_hosts. */
int cryo_scontrol_hosts(const char *list, struct cryo_hosts *hosts, struct cryo_error *error);
void cryo_scontrol_free_hosts(struct cryo_hosts *hosts);

#endif
