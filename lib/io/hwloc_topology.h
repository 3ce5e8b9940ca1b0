/* From hwloc to a machine. Only helpers call this, so no Slurm daemon loads hwloc for us. */
#ifndef CRYO_IO_HWLOC_TOPOLOGY_H
#define CRYO_IO_HWLOC_TOPOLOGY_H

#include <hwloc.h>

#include "placement/machine.h"
#include "util/text.h"

/* Its GPUs are the topology's NVIDIA display and 3D controllers. */
int cryo_topology_digest(hwloc_topology_t topology, struct cryo_machine *machine,
                         struct cryo_error *error);

int cryo_topology_read_xml(const char *path, struct cryo_machine *machine,
                           struct cryo_error *error);

/* This machine's cores, with those that a cgroup hides: Slurm counts those too. No GPUs. */
int cryo_topology_read_live(struct cryo_machine *machine, struct cryo_error *error);

#endif
