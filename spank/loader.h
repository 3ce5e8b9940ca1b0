/* In slurmstepd: finds the library that does the work there. */
#ifndef CRYO_SPANK_LOADER_H
#define CRYO_SPANK_LOADER_H

#include "stepd/hooks.h"

/* It is never unloaded, since one of its threads may be left on a dead mount. NULL is logged. */
const struct cryo_stepd_hooks *cryo_stepd_load(void);

#endif
