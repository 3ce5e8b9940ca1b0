/* Learns the controller's settings for a step: from its job, or else by asking. */
#ifndef CRYO_SPANK_CONTROLLER_H
#define CRYO_SPANK_CONTROLLER_H

#include "step.h"

/*
 * Sets step->controller, which stays NULL where the cluster has no filter. A filter that does not
 * answer counts as one that audits. Returns whether the controller exempts the job.
 */
bool cryo_controller_consult(spank_t spank, const char *partition, struct cryo_step *step);

#endif
