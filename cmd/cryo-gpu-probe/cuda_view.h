/* The GPUs as a CUDA program would count them. No context is opened. */
#ifndef CRYO_GPU_PROBE_CUDA_VIEW_H
#define CRYO_GPU_PROBE_CUDA_VIEW_H

#include <jansson.h>

/* {"devices": [PCI address...]} in CUDA's order, or {"problem": text}. It can hang. */
json_t *cryo_cuda_view(void);

#endif
