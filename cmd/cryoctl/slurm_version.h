/* Slurm versions, as MAJOR << 16 | MINOR << 8 | MICRO, or 0 if unknown. */
#ifndef CRYO_CRYOCTL_SLURM_VERSION_H
#define CRYO_CRYOCTL_SLURM_VERSION_H

#include "util/units.h"

/* The one that a plugin was built for. It is read from the file, which is not loaded. */
uint32_t cryo_stamp_of_plugin(const char *path);

/* The one that is installed on this machine, whatever is running. */
uint32_t cryo_stamp_of_slurm(void);

struct cryo_shown cryo_show_stamp(uint32_t stamp);

#endif
