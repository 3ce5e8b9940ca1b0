/* What an application's profile asks for at launch. A value that the user has set always stands. */
#ifndef CRYO_SPANK_TUNE_H
#define CRYO_SPANK_TUNE_H

#include "step.h"

/* In slurmstepd, for any step: drops what an earlier step of the job set for its own size. */
void cryo_tune_forget(spank_t spank);

/* In the task. cores is its share, or 0 if that is unknown. */
void cryo_tune_task(spank_t spank, const struct cryo_step *step, unsigned cores, bool is_bound);

#endif
