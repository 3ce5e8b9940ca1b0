/* The limits that a QOS or an association puts on a job's size. */
#ifndef CRYO_FILTER_LIMITS_H
#define CRYO_FILTER_LIMITS_H

#include "util/base.h"

enum cryo_resource {
    CRYO_RESOURCE_CPUS,
    CRYO_RESOURCE_MEMORY, /* in MB */
    CRYO_RESOURCE_NODES,
    CRYO_RESOURCE_GPUS,
    CRYO_RESOURCE_BILLING, /* a weighted sum of the others; the weights are not read */
    CRYO_RESOURCE_COUNT,
};

enum cryo_limit_kind {
    CRYO_LIMIT_MINIMUM,        /* MinTRESPerJob */
    CRYO_LIMIT_PER_JOB,        /* MaxTRESPerJob */
    CRYO_LIMIT_PER_NODE,       /* MaxTRESPerNode */
    CRYO_LIMIT_JOB_MINUTES,    /* MaxTRESMinsPerJob */
    CRYO_LIMIT_SHARED,         /* GrpTRES, MaxTRESPerUser and MaxTRESPerAccount: over many jobs */
    CRYO_LIMIT_SHARED_MINUTES, /* TRES-minutes over many jobs */
    CRYO_LIMIT_KIND_COUNT,
};

#define CRYO_NO_LIMIT UINT64_MAX

struct cryo_limits {
    uint64_t value[CRYO_LIMIT_KIND_COUNT][CRYO_RESOURCE_COUNT];
    bool any; /* some limit is set, perhaps one that is not stored, such as MaxJobs */
    size_t gpu_type_count;
    struct {
        uint64_t name_hash;
        uint64_t max;
    } gpu_types[8];
};

struct cryo_limits cryo_limits_none(void);

/* Adds a limit on a TRES such as "cpu" or "gres/gpu:a100". Of two limits the stricter is kept. */
void cryo_limits_add(struct cryo_limits *limits, enum cryo_limit_kind kind, const char *tres,
                     uint64_t value);

/* Adds all of other's limits. Its maxima are first multiplied by factor, if that is under 1. */
void cryo_limits_merge(struct cryo_limits *limits, const struct cryo_limits *other, double factor);

/* Adds only the limits that an account's members share. */
void cryo_limits_inherit(struct cryo_limits *limits, const struct cryo_limits *parent);

/* The most GPUs of this type that a job may have. */
uint64_t cryo_limits_gpus_of_type(const struct cryo_limits *limits, const char *type);

#endif
