/* Reads GPUs through NVML. Any of these calls can hang, beyond the reach of SIGKILL. */
#ifndef CRYO_GPU_PROBE_NVML_VIEW_H
#define CRYO_GPU_PROBE_NVML_VIEW_H

#include "gpu/reading.h"

/* Adds one look at each GPU to the means. library may be empty. It loads NVML when it first can. */
void cryo_nvml_poll(const char *library);

/* The latest state, with the means since the last call. */
const struct cryo_gpu_reading *cryo_nvml_reading(void);

#endif
