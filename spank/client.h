/* Inside sbatch and salloc. */
#ifndef CRYO_SPANK_CLIENT_H
#define CRYO_SPANK_CLIENT_H

#include <slurm/spank.h>

#include "config/options.h"

/* A job's steps inherit its options through the environment; a job that it submits must not. */
void cryo_client_forget_parent_job(void);

/* Which of "cpus", "memory" and "gpus" the user has bound by hand. slurmstepd removes it. */
#define CRYO_ENV_OWN_BINDING CRYO_ENV_PREFIX "OWN_BINDING"

/* In srun: a node cannot tell an explicit --cpu-bind from a task plugin's default. */
void cryo_client_note_binding(spank_t spank);

/* "NAME=value," for each variable that we set for a step, so that later ones can drop it. */
#define CRYO_ENV_TUNED CRYO_ENV_PREFIX "TUNED"

/* Takes the next of those from *rest, which it cuts up. */
bool cryo_next_tuned(char **rest, const char **name, const char **value);

/* The cache's path, by which it is known whether the variables that follow still hold ours. */
#define CRYO_ENV_CACHE CRYO_ENV_PREFIX "CACHE"
extern const char *const cryo_cache_variables[];

#endif
