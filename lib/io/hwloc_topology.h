/* Fills in a cryo_machine from hwloc. No plugin calls this, so no Slurm daemon loads hwloc. */
#ifndef CRYO_IO_HWLOC_TOPOLOGY_H
#define CRYO_IO_HWLOC_TOPOLOGY_H

#include <hwloc.h>

#include "placement/machine.h"

/* Takes the topology's NVIDIA display and 3D controllers as the GPUs. */
int cryo_hwloc_to_machine(hwloc_topology_t topology, struct cryo_machine *machine,
                          struct cryo_error *error);

/*
 * Reads an XML file from lstopo. If xml is NULL, reads this machine's cores and no GPUs. That
 * includes cores which a cgroup hides, because Slurm counts them too.
 */
int cryo_hwloc_read(const char *xml, struct cryo_machine *machine, struct cryo_error *error);

#endif
