/* What the watchdog is told of a step. */
#ifndef CRYO_SPANK_STEPD_WATCHDOG_ARGS_H
#define CRYO_SPANK_STEPD_WATCHDOG_ARGS_H

#include "protocol/watchdog_args.h"
#include "step.h"

/* For a batch step that is not ours: leaves its steps what they need to name an array element. */
void cryo_watchdog_args_leave_to_steps(spank_t spank, const struct cryo_step *step);

/* From task_post_fork. */
void cryo_watchdog_args_fill(spank_t spank, const struct cryo_step *step,
                             struct cryo_watchdog_args *args);

#endif
