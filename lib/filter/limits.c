/* Merges limits from several sources, keeping the strictest of each kind. */
#include "filter/limits.h"

struct cryo_limits cryo_limits_none(void)
{
    struct cryo_limits limits = {0};

    for (size_t kind = CRYO_LIMIT_PER_JOB; kind < CRYO_LIMIT_KIND_COUNT; kind++)
        for (size_t resource = 0; resource < CRYO_RESOURCE_COUNT; resource++)
            limits.value[kind][resource] = CRYO_NO_LIMIT;
    return limits;
}

static void tighten(struct cryo_limits *limits, size_t kind, size_t resource, uint64_t value)
{
    uint64_t *limit = &limits->value[kind][resource];

    *limit = kind == CRYO_LIMIT_MINIMUM ? CRYO_MAX(*limit, value) : CRYO_MIN(*limit, value);
}

static uint64_t hash_of(const char *type)
{
    return cryo_hash(CRYO_HASH_START, type, strlen(type));
}

static void limit_gpu_type(struct cryo_limits *limits, uint64_t name_hash, uint64_t max)
{
    size_t i = 0;

    while (i < limits->gpu_type_count && limits->gpu_types[i].name_hash != name_hash)
        i++;
    if (i == CRYO_COUNT(limits->gpu_types))
        return;
    if (i == limits->gpu_type_count || max < limits->gpu_types[i].max)
        limits->gpu_types[i].max = max;
    limits->gpu_types[i].name_hash = name_hash;
    limits->gpu_type_count += i == limits->gpu_type_count;
}

void cryo_limits_add(struct cryo_limits *limits, enum cryo_limit_kind kind, const char *tres,
                     uint64_t value)
{
    static const char *const names[CRYO_RESOURCE_COUNT] = {"cpu", "mem", "node", "gres/gpu",
                                                           "billing"};
    const char *gpu_type = cryo_after(tres, "gres/gpu:");

    limits->any = true;
    for (size_t resource = 0; resource < CRYO_RESOURCE_COUNT; resource++)
        if (strcmp(tres, names[resource]) == 0)
            tighten(limits, kind, resource, value);
    if (gpu_type && kind == CRYO_LIMIT_MINIMUM)
        tighten(limits, kind, CRYO_RESOURCE_GPUS, value);
    else if (gpu_type)
        limit_gpu_type(limits, hash_of(gpu_type), value);
}

static uint64_t scaled(uint64_t max, double factor)
{
    return max != CRYO_NO_LIMIT && factor > 0 && factor < 1 ? (uint64_t)((double)max * factor)
                                                            : max;
}

void cryo_limits_merge(struct cryo_limits *limits, const struct cryo_limits *other, double factor)
{
    limits->any |= other->any;
    for (size_t kind = 0; kind < CRYO_LIMIT_KIND_COUNT; kind++)
        for (size_t resource = 0; resource < CRYO_RESOURCE_COUNT; resource++)
            tighten(limits, kind, resource,
                    scaled(other->value[kind][resource], kind == CRYO_LIMIT_MINIMUM ? 1 : factor));
    for (size_t i = 0; i < other->gpu_type_count; i++)
        limit_gpu_type(limits, other->gpu_types[i].name_hash,
                       scaled(other->gpu_types[i].max, factor));
}

void cryo_limits_inherit(struct cryo_limits *limits, const struct cryo_limits *parent)
{
    for (size_t kind = CRYO_LIMIT_SHARED; kind <= CRYO_LIMIT_SHARED_MINUTES; kind++)
        for (size_t resource = 0; resource < CRYO_RESOURCE_COUNT; resource++)
            tighten(limits, kind, resource, parent->value[kind][resource]);
    for (size_t i = 0; i < parent->gpu_type_count; i++)
        limit_gpu_type(limits, parent->gpu_types[i].name_hash, parent->gpu_types[i].max);
}

uint64_t cryo_limits_gpus_of_type(const struct cryo_limits *limits, const char *type)
{
    for (size_t i = 0; i < limits->gpu_type_count; i++)
        if (limits->gpu_types[i].name_hash == hash_of(type))
            return limits->gpu_types[i].max;
    return CRYO_NO_LIMIT;
}
