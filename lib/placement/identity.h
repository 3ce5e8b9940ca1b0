/* Which of the machine's GPUs a program opens for each entry of CUDA_VISIBLE_DEVICES. */
#ifndef CRYO_PLACEMENT_IDENTITY_H
#define CRYO_PLACEMENT_IDENTITY_H

#include "placement/machine.h"

struct cryo_given_gpus {
    uint32_t count;
    struct cryo_given_gpu {
        char token[CRYO_UUID_SIZE];
        const struct cryo_machine_gpu *gpu; /* NULL if it cannot be told, as for MIG */
    } at[CRYO_MAX_GPUS];
};

/*
 * CUDA numbers the GPUs that the process may open, and in PCI order if it is told to. forbidden
 * holds the N of each /dev/nvidiaN that a device cgroup denies. Returns false if list is too long.
 */
bool cryo_identify_gpus(const struct cryo_machine *machine, const char *list,
                        const struct cryo_set *forbidden, bool is_in_pci_order,
                        struct cryo_given_gpus *given);

/* For the calling process. It opens no device. */
struct cryo_set cryo_forbidden_gpus(const struct cryo_machine *machine);

#endif
