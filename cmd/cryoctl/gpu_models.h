/* A GPU's memory as it stands on the box, for a first cryo.json. Each gives gigabytes, or 0. */
#ifndef CRYO_CRYOCTL_GPU_MODELS_H
#define CRYO_CRYOCTL_GPU_MODELS_H

#include "util/base.h"

/* From a type's name, where that leaves no doubt: a6000 and a100_80gb, but not a100. */
unsigned cryo_vram_of_name(const char *type);

/* From what NVML reports, which is a little less. */
unsigned cryo_vram_of_reading(uint64_t memory_mb);

#endif
