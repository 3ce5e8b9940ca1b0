/* One reading of a node's GPUs, which cryo-gpu-probe sends as a line of JSON. */
#ifndef CRYO_GPU_READING_H
#define CRYO_GPU_READING_H

#include <sys/types.h>

#include "util/fields.h"

enum {
    CRYO_MAX_GPUS = 32,
    CRYO_MAX_GPU_PROCESSES = 64,
    CRYO_PCI_SIZE = 20,
    CRYO_UUID_SIZE = 96,
    CRYO_PROBLEM_SIZE = 200,
};

struct cryo_gpu_process {
    pid_t pid;
    uint64_t memory_mb;
    double percent;
};

/* Percentages are means since the previous reading. Texts are empty where they are unknown. */
struct cryo_gpu {
    uint32_t index;          /* NVML's: in PCI order, among the GPUs that this cgroup may open */
    char pci[CRYO_PCI_SIZE]; /* as Linux writes it: 0000:3b:00.0 */
    char uuid[CRYO_UUID_SIZE];
    char name[96];
    char device[24];
    bool is_lost;
    char problem[CRYO_PROBLEM_SIZE]; /* why percent or the processes are unknown */
    bool has_percent;
    double percent;
    uint64_t memory_mb;
    uint64_t used_mb;
    bool has_processes; /* the list is known and complete */
    uint32_t process_count;
    struct cryo_gpu_process processes[CRYO_MAX_GPU_PROCESSES];
};

struct cryo_gpu_reading {
    char problem[CRYO_PROBLEM_SIZE]; /* why no GPU could be read */
    uint32_t count;
    struct cryo_gpu gpus[CRYO_MAX_GPUS];
};

/* The caller drops the reference. */
json_t *cryo_gpu_reading_write(const struct cryo_gpu_reading *reading);
bool cryo_gpu_reading_parse(const char *line, struct cryo_gpu_reading *reading);

/* A list is comma-separated, and holds indexes, UUID prefixes or PCI addresses. */
bool cryo_gpu_is_listed(const char *list, const struct cryo_gpu *gpu);
uint32_t cryo_gpu_list_length(const char *list);

/* Such as "GPU 0000:3b:00.0 (NVIDIA A40, GPU-1234...)". */
struct cryo_gpu_label {
    char text[224];
};
struct cryo_gpu_label cryo_gpu_label(const struct cryo_gpu *gpu);

#endif
