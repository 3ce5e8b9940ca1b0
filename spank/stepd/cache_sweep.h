/*
 * The directory that holds a node's caches, and their removal. A cache NAME lives while some
 * slurmstepd shares a lock on NAME.lock, so one whose steps have all gone is known by that alone.
 */
#ifndef CRYO_SPANK_STEPD_CACHE_SWEEP_H
#define CRYO_SPANK_STEPD_CACHE_SWEEP_H

#include <limits.h>

#include "util/text.h"

#define CRYO_LOCK_SUFFIX ".lock"

/* Opens BASE/slurm-cryo, which only slurmd may write, and gives its path. Returns it, or -1. */
int cryo_caches_open(const char *base, bool create, char path[PATH_MAX], struct cryo_error *error);

/* Removes each cache that no step holds. What is left at the deadline waits for the next sweep. */
void cryo_caches_sweep(int caches, double seconds);

#endif
