/* What placement needs to know of a node, taken from hwloc once and kept as one line of JSON. */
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
    uint16_t socket; /* from 0 */
    uint16_t memory; /* Linux's number for the nearest NUMA node */
    uint16_t cpu_count;
    uint16_t cpus[CRYO_MAX_THREADS]; /* Linux's numbers */
};

struct cryo_machine_gpu {
    char pci[CRYO_PCI_SIZE];
    char uuid[CRYO_UUID_SIZE]; /* or empty */
    int minor;                 /* of /dev/nvidiaN, or -1 */
    struct cryo_set near;      /* cores; all of them where the firmware does not say */
};

struct cryo_machine {
    uint32_t core_count;
    uint32_t gpu_count;
    bool slurm_has_gpus;                         /* they are GRES of this node */
    struct cryo_core cores[CRYO_MAX_CORES];      /* in Slurm's order, whatever Linux calls them */
    struct cryo_machine_gpu gpus[CRYO_MAX_GPUS]; /* NVIDIA's, in PCI order */
};

/* The caller frees the line, which has no newline. */
char *cryo_machine_write(const struct cryo_machine *machine);
bool cryo_machine_parse(const char *line, struct cryo_machine *machine);

/* Reads Slurm's list of cores. Fails if the machine lacks one, as when slurm.conf is wrong. */
int cryo_machine_cores(const struct cryo_machine *machine, const char *list, struct cryo_set *cores,
                       struct cryo_error *error);

struct cryo_set cryo_machine_all_cores(const struct cryo_machine *machine);

/* Each takes a set of cores. */
struct cryo_set cryo_machine_cpus(const struct cryo_machine *machine, const struct cryo_set *cores);
struct cryo_set cryo_machine_memory(const struct cryo_machine *machine,
                                    const struct cryo_set *cores);
struct cryo_set cryo_machine_whole_sockets(const struct cryo_machine *machine,
                                           const struct cryo_set *cores);

/* The cores that have one of these CPUs. */
struct cryo_set cryo_machine_cores_of(const struct cryo_machine *machine,
                                      const struct cryo_set *cpus);

/* Keeps the GPUs in PCI order. Returns the new one, or NULL if there are too many. */
struct cryo_machine_gpu *cryo_machine_add_gpu(struct cryo_machine *machine, const char *pci,
                                              const struct cryo_set *near);

#endif
