/*
 * Reads and writes the GPU counts in GRES and TRES strings, in the syntax of every Slurm release.
 */
#ifndef CRYO_FILTER_GRES_H
#define CRYO_FILTER_GRES_H

#include "util/base.h"

struct cryo_gpu_kind {
    char type[CRYO_NAME_SIZE]; /* empty for any type, or for a node's untyped GPUs */
    uint64_t count;
    uint64_t sockets; /* a node's bit mask of the sockets with these GPUs; 0 if unknown */
};

enum {
    CRYO_MAX_GPU_KINDS = 8
};

struct cryo_gpus {
    size_t kinds;
    struct cryo_gpu_kind kind[CRYO_MAX_GPU_KINDS];
};

/* What else a string asks for. */
struct cryo_tres_extras {
    bool shares_gpu; /* shard or mps */
    bool has_others; /* anything but GPUs and CPUs */
};

/*
 * Reads a request ("gres/gpu:a100=2,gres/nic:1") or a node's GRES ("gpu:a100:4(S:0-1)"). text and
 * extras may be NULL. Counts of 0 are dropped. Returns false if the GPUs cannot be understood.
 */
bool cryo_gpus_parse(const char *text, struct cryo_gpus *gpus, struct cryo_tres_extras *extras);

/* The total of the GPU entries in such a string, or 0 if it cannot be read. */
uint64_t cryo_gpus_count(const char *text);

/* Whether a node has each GRES, other than GPUs, that a request names. Counts are not compared. */
bool cryo_gres_has_others(const char *node, const char *request);

static inline uint64_t cryo_gpus_total(const struct cryo_gpus *gpus)
{
    uint64_t total = 0;

    for (size_t i = 0; i < gpus->kinds; i++)
        total += gpus->kind[i].count;
    return total;
}

bool cryo_gpus_equal(const struct cryo_gpus *a, const struct cryo_gpus *b);

/* Multiplies each count by times, and divides it by parts, rounding up. */
void cryo_gpus_scale(struct cryo_gpus *gpus, uint64_t times, uint64_t parts);

/* How many of a node's GPUs a request for type can use. */
uint64_t cryo_gpus_of_type(const struct cryo_gpus *node, const char *type);

/* Appends "a100:2", with prefix before each kind and mark before each count. */
void cryo_gpus_append(char *buffer, size_t size, const struct cryo_gpus *gpus, const char *prefix,
                      char mark);

/* How one Slurm release writes a TRES string. */
struct cryo_tres_syntax {
    const char *gpu_prefix; /* "gres:gpu" or "gres/gpu" */
    char mark;              /* before a count */
};

/* Writes original with its GPUs replaced, and any count of CPUs. Other entries are kept. */
void cryo_tres_rewrite(char *buffer, size_t size, const char *original,
                       struct cryo_tres_syntax syntax, const struct cryo_gpus *gpus, uint32_t cpus);

#endif
