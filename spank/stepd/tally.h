/* Tells the job's watchdog, if there is one, how this step's tasks ended and what they used. */
#ifndef CRYO_SPANK_TALLY_H
#define CRYO_SPANK_TALLY_H

#include "step.h"

/* From task_exit, in any step. */
void cryo_tally_task(spank_t spank, const struct cryo_step *step, bool is_last);

#endif
