/* Reads a user's limits from sacctmgr. */
#ifndef CRYOCTL_SACCTMGR_H
#define CRYOCTL_SACCTMGR_H

#include "filter/accounting.h"
#include "util/text.h"

/*
 * Reads the QOSes, the accounts and that user's associations. *accounting is NULL if Slurm enforces
 * none, or if they cannot be read.
 */
int cryo_sacctmgr_accounting(uid_t uid, bool *is_enforced, struct cryo_accounting **accounting,
                             struct cryo_error *error);

#endif
