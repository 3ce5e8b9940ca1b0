/* The GPUs that NVIDIA's kernel driver holds, from its files and without NVML. */
#ifndef CRYO_IO_NVIDIA_DRIVER_H
#define CRYO_IO_NVIDIA_DRIVER_H

#include "placement/machine.h"

#define CRYO_DRIVER_GPUS "/proc/driver/nvidia/gpus"

/* Adds their addresses and nearest cores. */
void cryo_driver_list(struct cryo_machine *machine);

/* Adds their UUIDs and device numbers. It asks the driver, and so can hang. */
void cryo_driver_identify(struct cryo_machine *machine);

#endif
