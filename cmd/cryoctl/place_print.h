/* A placement, for the eye and as JSON. */
#ifndef CRYO_CRYOCTL_PLACE_PRINT_H
#define CRYO_CRYOCTL_PLACE_PRINT_H

#include "placement/place.h"

void cryo_draw_placement(const struct cryo_allocation *allocation);
json_t *cryo_placement_json(const struct cryo_allocation *allocation);

#endif
