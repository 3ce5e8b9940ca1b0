/* The output of `cryoctl place`, as a drawing or as JSON. */
#ifndef CRYO_CRYOCTL_PLACE_PRINT_H
#define CRYO_CRYOCTL_PLACE_PRINT_H

#include "placement/place.h"

void cryo_place_print(const struct cryo_allocation *allocation);
json_t *cryo_place_json(const struct cryo_allocation *allocation);

#endif
