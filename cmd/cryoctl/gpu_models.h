/* For `init` and `doctor`: a GPU's advertised memory in gigabytes, or 0 if it is unknown. */
#ifndef CRYO_CRYOCTL_GPU_MODELS_H
#define CRYO_CRYOCTL_GPU_MODELS_H

#include "util/base.h"

/* From a type's name, where that leaves no doubt: a6000 and a100_80gb, but not a100. */
unsigned cryo_vram_of_name(const char *type);

/* From what NVML reports, which is a little less. */
unsigned cryo_vram_of_reading(uint64_t memory_mb);

#endif
