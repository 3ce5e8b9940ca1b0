/* What the watchdog is told of a step. */
#ifndef CRYO_SPANK_BRIEF_H
#define CRYO_SPANK_BRIEF_H

#include "step.h"
#include "watch/brief.h"

/* For a batch step that is not ours: leaves its steps what they need to name an array element. */
void cryo_brief_leave_to_steps(spank_t spank, const struct cryo_step *step);

/* From task_post_fork. */
void cryo_brief_fill(spank_t spank, const struct cryo_step *step, struct cryo_brief *brief);

#endif
