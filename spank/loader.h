/* In slurmstepd: finds the library that does the work there. */
#ifndef CRYO_SPANK_LOADER_H
#define CRYO_SPANK_LOADER_H

#include "stepd/hooks.h"

/* The library stays loaded. Returns NULL, having logged why, if it cannot be used. */
const struct cryo_stepd_hooks *cryo_stepd_load(void);

#endif
