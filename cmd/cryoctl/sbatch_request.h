/* Turns sbatch's options into the request that sbatch would send. */
#ifndef CRYOCTL_SBATCH_REQUEST_H
#define CRYOCTL_SBATCH_REQUEST_H

#include "filter/decide.h"
#include "sbatch_args.h"

/*
 * Fills in the request and options, which point into args. The request's host lists must be
 * there already.
 */
int cryo_sbatch_request(const struct cryo_args *args, struct cryo_submission *submission,
                        struct cryo_error *error);

#endif
