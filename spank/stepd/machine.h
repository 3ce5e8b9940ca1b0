/* Gets the node's description: from the cache in state_dir, or else from cryo-machine. */
#ifndef CRYO_SPANK_MACHINE_H
#define CRYO_SPANK_MACHINE_H

#include "placement/machine.h"
#include "step.h"
#include "util/child.h"

/* Start it zeroed. */
struct cryo_survey {
    struct cryo_machine machine;
    struct cryo_child helper; /* if it is still asking the driver, for later steps' sake */
};

int cryo_survey_load(struct cryo_survey *survey, const struct cryo_step *step,
                     struct cryo_error *error);

/* When the step ends. */
void cryo_survey_stop(struct cryo_survey *survey);

#endif
