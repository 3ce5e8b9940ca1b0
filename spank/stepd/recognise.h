/* Works out whether a step is ours, and under which settings. */
#ifndef CRYO_SPANK_RECOGNISE_H
#define CRYO_SPANK_RECOGNISE_H

#include "step.h"

/* As root, from init_post_opt. The arguments are those in plugstack.conf. Fills a zeroed step. */
void cryo_step_recognise(spank_t spank, int argc, char **argv, struct cryo_step *step);

#endif
