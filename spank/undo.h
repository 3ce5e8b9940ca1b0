/* In a client: the variables that the filter changed, by its SLURM_CRYO_UNDO_* notes. */
#ifndef CRYO_SPANK_UNDO_H
#define CRYO_SPANK_UNDO_H

#include "util/base.h"

/* Whether the filter changed the variable to that value. */
bool cryo_filter_set(const char *name, const char *value);

/* Puts the variable back as stock Slurm would have had it, unless the job has since changed it. */
void cryo_undo(const char *name);

#endif
