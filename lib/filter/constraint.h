/* --constraint expressions, as they apply to a job on one node. */
#ifndef CRYO_FILTER_CONSTRAINT_H
#define CRYO_FILTER_CONSTRAINT_H

#include <stdbool.h>

/* features is a node's comma-separated list. Counts (a*2) are not understood, and never match. */
bool cryo_constraint_matches(const char *constraint, const char *features);

#endif
