/* Learns this node's GPUs from the files of NVIDIA's kernel driver, without NVML. */
#ifndef CRYO_IO_NVIDIA_DRIVER_H
#define CRYO_IO_NVIDIA_DRIVER_H

#include "placement/machine.h"

#define CRYO_DRIVER_GPUS "/proc/driver/nvidia/gpus"

/* Adds the GPUs, with their PCI addresses and nearest cores. */
void cryo_driver_list(struct cryo_machine *machine);

/* Adds their UUIDs and device numbers, and drops excluded GPUs. It hangs if the driver does. */
void cryo_driver_identify(struct cryo_machine *machine);

/* The N of each /dev/nvidiaN that this process may not open. No device is opened. */
struct cryo_set cryo_forbidden_gpus(const struct cryo_machine *machine);

#endif
