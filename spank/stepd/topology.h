/* Gets the node's description: from the cache in state_dir, or else from cryo-machine. */
#ifndef CRYO_SPANK_STEPD_TOPOLOGY_H
#define CRYO_SPANK_STEPD_TOPOLOGY_H

#include "io/child.h"
#include "placement/machine.h"
#include "step.h"

/* Start it zeroed. */
struct cryo_node_topology {
    struct cryo_machine machine;
    struct cryo_child helper; /* if it is still asking the driver, for later steps' sake */
};

int cryo_node_topology_load(struct cryo_node_topology *topology, const struct cryo_step *step,
                            struct cryo_error *error);

/* When the step ends. */
void cryo_node_topology_stop(struct cryo_node_topology *topology);

#endif
