/* The variables that the clients and slurmstepd leave for each other in a job's environment. */
#ifndef CRYO_PROTOCOL_VARIABLES_H
#define CRYO_PROTOCOL_VARIABLES_H

#include "options/options.h"

/* Which of "cpus", "memory" and "gpus" the user has bound by hand. slurmstepd removes it. */
#define CRYO_ENV_OWN_BINDING CRYO_ENV_PREFIX "OWN_BINDING"

/* "NAME=value," for each variable that we set for a step, so that later ones can drop it. */
#define CRYO_ENV_TUNED CRYO_ENV_PREFIX "TUNED"

/* Takes the next of those from *rest, which it cuts up. */
bool cryo_next_tuned(char **rest, const char **name, const char **value);

/* In a step whose job has no memory for the RAM cache that it asks for. */
#define CRYO_ENV_UNRESERVED CRYO_ENV_PREFIX "UNRESERVED"

/* The cache's path, by which it is known whether the variables that follow still hold ours. */
#define CRYO_ENV_CACHE CRYO_ENV_PREFIX "CACHE"
extern const char *const cryo_cache_variables[];

#endif
