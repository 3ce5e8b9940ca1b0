/* A node's cores and GPUs, as far as placement needs them. */
#ifndef CRYO_PLACEMENT_MACHINE_H
#define CRYO_PLACEMENT_MACHINE_H

#include "gpu/reading.h"
#include "util/set.h"
#include "util/text.h"

enum {
    CRYO_MAX_CORES = 2048,
    CRYO_MAX_THREADS = 8, /* of a core */
};

struct cryo_core {
    uint16_t socket;    /* from 0 */
    uint16_t numa_node; /* Linux's number for the nearest one */
    uint16_t cpu_count;
    uint16_t cpus[CRYO_MAX_THREADS]; /* Linux's numbers */
};

struct cryo_machine_gpu {
    char pci[CRYO_PCI_SIZE];
    char uuid[CRYO_UUID_SIZE]; /* or empty */
    int minor;                 /* of /dev/nvidiaN, or -1 */
    struct cryo_set near;      /* its nearest cores; all cores if the firmware does not say */
};

struct cryo_machine {
    uint32_t core_count;
    uint32_t gpu_count;
    bool slurm_has_gpus;                         /* Slurm manages them as GRES */
    struct cryo_core cores[CRYO_MAX_CORES];      /* in Slurm's order, whatever Linux calls them */
    struct cryo_machine_gpu gpus[CRYO_MAX_GPUS]; /* NVIDIA's, in PCI order */
};

/* A step's GPUs: one for each entry of CUDA_VISIBLE_DEVICES. */
struct cryo_given_gpus {
    uint32_t count;
    struct cryo_given_gpu {
        char token[CRYO_UUID_SIZE];
        const struct cryo_machine_gpu *gpu; /* NULL if it is not known, as for MIG */
    } at[CRYO_MAX_GPUS];
};

/* To and from one line of JSON. The caller frees the line, which has no newline. */
char *cryo_machine_write(const struct cryo_machine *machine);
bool cryo_machine_parse(const char *line, struct cryo_machine *machine);

/* Reads Slurm's list of cores. Fails if the machine lacks one, as when slurm.conf is wrong. */
int cryo_machine_cores(const struct cryo_machine *machine, const char *list, struct cryo_set *cores,
                       struct cryo_error *error);

struct cryo_set cryo_machine_all_cores(const struct cryo_machine *machine);

/* The CPUs of these cores, their NUMA nodes, and all the cores of their sockets. */
struct cryo_set cryo_machine_cpus(const struct cryo_machine *machine, const struct cryo_set *cores);
struct cryo_set cryo_machine_numa_nodes(const struct cryo_machine *machine,
                                        const struct cryo_set *cores);
struct cryo_set cryo_machine_whole_sockets(const struct cryo_machine *machine,
                                           const struct cryo_set *cores);

/* The cores that have one of these CPUs. */
struct cryo_set cryo_machine_cores_of(const struct cryo_machine *machine,
                                      const struct cryo_set *cpus);

/* Keeps the GPUs in PCI order. Returns the new one, or NULL if there are too many. */
struct cryo_machine_gpu *cryo_machine_add_gpu(struct cryo_machine *machine, const char *pci,
                                              const struct cryo_set *near);

/* The N of a GPU's /dev/nvidiaN, or its index in PCI order if the driver has not said. */
static inline unsigned cryo_gpu_device(const struct cryo_machine *machine, uint32_t gpu)
{
    return machine->gpus[gpu].minor >= 0 ? (unsigned)machine->gpus[gpu].minor : gpu;
}

/*
 * Finds the GPU that CUDA will open for each entry of list. CUDA numbers only the GPUs that it may
 * open, so forbidden holds the N of each /dev/nvidiaN that a device cgroup denies. Returns false
 * if list is too long.
 */
bool cryo_identify_gpus(const struct cryo_machine *machine, const char *list,
                        const struct cryo_set *forbidden, bool is_in_pci_order,
                        struct cryo_given_gpus *given);

#endif
