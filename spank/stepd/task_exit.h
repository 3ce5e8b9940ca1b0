/* Tells the job's watchdog, if there is one, how this step's tasks ended and what they used. */
#ifndef CRYO_SPANK_STEPD_TASK_EXIT_H
#define CRYO_SPANK_STEPD_TASK_EXIT_H

#include "step.h"

/* From task_exit, in any step. */
void cryo_task_exit_send(spank_t spank, const struct cryo_step *step, bool is_last);

#endif
