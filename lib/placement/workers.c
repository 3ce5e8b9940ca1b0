/* Mirrors the rules by which RELION's MPI programs pick GPUs, and those of gpu-per-task. */
#include "placement/workers.h"

#include <stdlib.h>

#include "util/units.h"

enum {
    MAX_THREADS = 1024
};

struct cryo_workers cryo_workers_of(const struct cryo_profile *profile, char *const *argv,
                                    size_t argc)
{
    struct cryo_workers workers = {CRYO_LAYOUT_WHOLE, NULL, 1};

    for (size_t i = 0; i < argc; i++) {
        const char *next = i + 1 < argc ? argv[i + 1] : "";

        if (cryo_names_have(profile->led_programs, cryo_basename(argv[i])))
            workers.layout = CRYO_LAYOUT_LEADER;
        else if (cryo_names_have(profile->peer_programs, cryo_basename(argv[i])))
            workers.layout = CRYO_LAYOUT_PEERS;
        else if (cryo_equal(argv[i], profile->gpu_flag))
            workers.gpu_list = *next >= '0' && *next <= '9' ? next : "";
        else if (cryo_names_have(profile->thread_flags, argv[i]))
            (void)cryo_parse_count(next, &workers.threads);
    }
    workers.threads = CRYO_MAX(CRYO_MIN(workers.threads, MAX_THREADS), 1);
    return workers.gpu_list ? workers : (struct cryo_workers){CRYO_LAYOUT_WHOLE, "", 1};
}

/* Up to max_gpus from one field of a list such as "0:1:2,3". A short list repeats. */
static uint32_t listed_gpus(const char *gpu_list, uint32_t field, uint32_t max_gpus,
                            uint32_t gpu_count)
{
    uint32_t fields = 1;
    uint32_t gpus = 0;

    for (const char *at = gpu_list; *at; at++)
        fields += *at == ':';
    for (field %= fields; field > 0; field--)
        gpu_list += strcspn(gpu_list, ":") + 1;
    for (char *end = NULL; max_gpus > 0 && *gpu_list >= '0' && *gpu_list <= '9';
         max_gpus--, gpu_list = end + (*end == ',')) {
        const unsigned long gpu = strtoul(gpu_list, &end, 10);

        gpus |= gpu < gpu_count ? 1U << gpu : 0;
    }
    return gpus;
}

/* The GPUs of worker `index`, when all the workers' threads are spread evenly over the GPUs. */
static uint32_t spread(uint32_t index, uint32_t workers, uint32_t threads, uint32_t gpu_count)
{
    uint32_t gpus = 0;

    for (uint64_t thread = 0; thread < threads; thread++)
        gpus |= 1U << (gpu_count * ((uint64_t)index * threads + thread) /
                       ((uint64_t)workers * threads));
    return gpus;
}

uint32_t cryo_worker_gpus(const struct cryo_workers *workers, const uint32_t *ranks,
                          uint32_t task_count, uint32_t task, uint32_t gpu_count)
{
    const uint32_t rank = ranks[task];
    const uint32_t followers = task_count - (ranks[0] == 0);

    if (gpu_count == 0)
        return 0;
    switch (workers->layout) {
    case CRYO_LAYOUT_GPU_PER_TASK: /* tasks share a GPU, or each takes several */
        if (task_count >= gpu_count)
            return spread(task, task_count, 1, gpu_count);
        return (uint32_t)((UINT64_C(1) << (gpu_count * (task + 1) / task_count)) -
                          (UINT64_C(1) << (gpu_count * task / task_count)));
    case CRYO_LAYOUT_LEADER:
        if (rank == 0 || followers == 0)
            return 0;
        return *workers->gpu_list
                   ? listed_gpus(workers->gpu_list, rank - 1, workers->threads, gpu_count)
                   : spread((rank - 1) % followers, followers, workers->threads, gpu_count);
    case CRYO_LAYOUT_PEERS:
        return *workers->gpu_list ? listed_gpus(workers->gpu_list, rank, gpu_count, gpu_count)
                                  : 1U << rank % gpu_count;
    default:
        return spread(0, 1, gpu_count, gpu_count);
    }
}
