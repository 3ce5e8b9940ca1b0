/* A placement, for the eye and as JSON. */
#ifndef CRYOCTL_DRAW_H
#define CRYOCTL_DRAW_H

#include "placement/place.h"

void cryo_draw_placement(const struct cryo_allocation *allocation);
json_t *cryo_placement_json(const struct cryo_allocation *allocation);

#endif
