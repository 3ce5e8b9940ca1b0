/* The GPUs as NVML and CUDA see them. Any of these calls can hang, beyond the reach of SIGKILL. */
#ifndef CRYO_GPU_PROBE_VIEWS_H
#define CRYO_GPU_PROBE_VIEWS_H

#include "gpu/reading.h"

/* Samples each GPU once, loading NVML first if need be. An empty library means the usual one. */
void cryo_nvml_poll(const char *library);

/* The latest state, with the means since the last call. */
const struct cryo_gpu_reading *cryo_nvml_reading(void);

/* {"devices": [PCI address...]} in CUDA's order, or {"problem": text}. */
json_t *cryo_cuda_view(void);

#endif
