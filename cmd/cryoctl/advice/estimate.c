#include "estimate.h"

static const double CPU_ROOM = 1.25;
static const double MEMORY_ROOM = 1.2;
static const double GPU_MEMORY_ROOM = 1.1;
static const double MORE_MEMORY = 1.5;

/* Of what it was given, this much is all. */
static const double FULL = 0.9;

/* Waiting counts from this much of the time. */
static const double WAITING = 0.25;

/* Rereading counts from this much of all that was read, and this many bytes. */
static const double REREAD_PART = 0.3;
static const double REREAD_BYTES = 64.0 * 1024 * 1024;

const char *cryo_unfit_name(enum cryo_unfit unfit)
{
    static const char *const names[CRYO_UNFIT_COUNT] = {"", "unfinished", "failed",
                                                        "on several nodes", "not measured"};

    return names[unfit];
}

static uint64_t whole_above(double value)
{
    const double bounded = CRYO_MIN(CRYO_MAX(value, 0), 1e9);

    return (uint64_t)bounded + ((double)(uint64_t)bounded < bounded);
}

static uint64_t round_size(double mb)
{
    return cryo_round_up(CRYO_MAX(whole_above(mb), 1), mb > 2000 ? 1024 : 100);
}

static void size_cpus(const struct cryo_summary *job, struct cryo_need *need)
{
    const double waiting = CRYO_MAX(job->cpu_wait_s, 0) / CRYO_MAX(job->elapsed_s, 1);
    const double busy = CRYO_MAX(job->cpus_p95, job->cpus_mean);
    const bool is_kept_waiting = waiting >= WAITING * job->cpus;
    double cpus = CRYO_MIN(busy * CPU_ROOM, job->cpus);

    need->hit_cpus = busy >= FULL * job->cpus || is_kept_waiting;
    if (need->hit_cpus)
        cpus = job->cpus;
    /* If it waited though it had its cores, its own threads were in the way, and not a neighbour.
     */
    if (is_kept_waiting && job->cpus_mean >= FULL * job->cpus)
        cpus = CRYO_MAX(CRYO_MIN(job->cpus_mean + waiting, 2 * job->cpus), job->cpus);
    need->cpus =
        (uint32_t)CRYO_MIN(CRYO_MAX(whole_above(cpus / CRYO_MAX(job->gpus, 1)), 1), UINT16_MAX);
}

static void size_memory(const struct cryo_summary *job, struct cryo_need *need)
{
    const double had_mb = CRYO_MAX(job->memory_mb - CRYO_MAX(job->ram_cache_mb, 0), 0);
    const double used_mb = job->peak_memory_mb * MEMORY_ROOM;

    need->had_memory_mb = whole_above(had_mb);
    need->knows_rereads = job->reread_bytes >= 0;
    need->rereads =
        job->reread_bytes >= REREAD_BYTES && job->reread_bytes >= REREAD_PART * job->read_bytes;
    need->hit_memory = job->oom_kills > 0 || (had_mb > 0 && job->peak_memory_mb >= FULL * had_mb) ||
                       job->memory_wait_s >= WAITING * CRYO_MAX(job->elapsed_s, 1);

    /* Only a memory cgroup makes page cache follow the job's request. */
    const bool lacks_cache = need->rereads && job->peak_page_cache_mb >= 0;
    const double more_mb =
        need->hit_memory ? had_mb * MORE_MEMORY
        : lacks_cache    ? CRYO_MIN(had_mb * MORE_MEMORY, had_mb + job->reread_bytes / CRYO_MB)
                         : 0;
    need->memory_mb =
        round_size(CRYO_MAX(need->rereads ? CRYO_MAX(used_mb, had_mb) : used_mb, more_mb));
}

struct cryo_need cryo_need_of(const struct cryo_summary *job)
{
    struct cryo_need need = {
        .unfit = CRYO_UNFIT_UNMEASURED, .has_gpus = job->gpus > 0, .has_ranks = job->ranks >= 1};

    if (job->cpus >= 1 && job->cpus_mean >= 0 && job->peak_memory_mb >= 0) {
        size_cpus(job, &need);
        size_memory(job, &need);
        need.unfit = CRYO_FIT;
    }
    if (job->peak_gpu_memory_mb > 0)
        need.gpu_memory_mb =
            cryo_round_up(whole_above(job->peak_gpu_memory_mb * GPU_MEMORY_ROOM), 1024);
    if (job->nodes > 1)
        need.unfit = CRYO_UNFIT_SPANS_NODES;
    else if (need.hit_memory) /* however it went on, that much was too little */
        return need;
    else if (!job->ended)
        need.unfit = CRYO_UNFIT_RUNNING;
    else if (job->exit_code > 0 || job->exit_signal > 0)
        need.unfit = CRYO_UNFIT_FAILED;
    return need;
}
