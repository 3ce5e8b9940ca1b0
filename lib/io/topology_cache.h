/* Keeps a node's cryo_machine in a file, because hwloc can take seconds on a large node. */
#ifndef CRYO_IO_TOPOLOGY_CACHE_H
#define CRYO_IO_TOPOLOGY_CACHE_H

#include "placement/machine.h"

/* Changes with the boot, the CPUs that are online, the GPUs, and slurm.conf or gres.conf. */
struct cryo_topology_cache_key {
    char text[40];
};
struct cryo_topology_cache_key cryo_topology_cache_key(const char *slurm_conf);

/* line is from cryo_machine_write. Unless is_complete, the file expires after ten minutes. */
void cryo_topology_cache_save(const char *path, const struct cryo_topology_cache_key *key,
                              const char *line, bool is_complete);
bool cryo_topology_cache_load(const char *path, const struct cryo_topology_cache_key *key,
                              struct cryo_machine *machine);

#endif
