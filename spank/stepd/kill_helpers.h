/* Keeps a helper that cannot die from holding up the end of its step, or draining the node. */
#ifndef CRYO_SPANK_STEPD_KILL_HELPERS_H
#define CRYO_SPANK_STEPD_KILL_HELPERS_H

#include <sys/types.h>

/*
 * Under cgroup v2, Slurm waits for every process beside slurmstepd. So this moves those of a
 * leader's session or group to a cgroup outside the job, and kills them.
 */
void cryo_kill_helpers(pid_t leader);

#endif
