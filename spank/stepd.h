/* Inside slurmstepd: one function for each moment of a step, in order. */
#ifndef CRYO_SPANK_STEPD_H
#define CRYO_SPANK_STEPD_H

#include <slurm/spank.h>

void cryo_stepd_prepare(spank_t spank, int argc, char **argv);
void cryo_stepd_in_directory(void);
void cryo_stepd_task_forked(spank_t spank);
void cryo_stepd_in_task(spank_t spank);
void cryo_stepd_task_ended(spank_t spank);
void cryo_stepd_finish(void);

#endif
