/* For `doctor`: Slurm versions, as MAJOR << 16 | MINOR << 8 | MICRO, or 0 if unknown. */
#ifndef CRYO_CRYOCTL_SLURM_VERSION_H
#define CRYO_CRYOCTL_SLURM_VERSION_H

#include "util/units.h"

/* The one that a plugin was built for. It is read from the file, which is not loaded. */
uint32_t cryo_plugin_slurm_version(const char *path);

/* The one installed on this machine, which the running daemons may predate. */
uint32_t cryo_installed_slurm_version(void);

struct cryo_shown cryo_show_slurm_version(uint32_t version);

#endif
