/* Learning from scontrol which nodes are up, what is free on them, and what is reserved. */
#ifndef CRYOCTL_OCCUPANCY_H
#define CRYOCTL_OCCUPANCY_H

#include "filter/occupancy.h"
#include "util/text.h"

/* One look, which stands for the last half minute. Returns NULL on an error. */
struct cryo_occupancy *cryo_scontrol_occupancy(const struct cryo_cluster *cluster,
                                               struct cryo_error *error);

#endif
