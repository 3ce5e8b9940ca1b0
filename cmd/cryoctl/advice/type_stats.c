#include "type_stats.h"

#include "util/array.h"
#include "util/fields.h"
#include "util/units.h"

enum {
    PERCENTILE = 95
};

struct cryo_counted {
    char app[CRYO_NAME_SIZE];
    char type[CRYO_NAME_SIZE];
    uint64_t identity;
    struct cryo_need need;
};

bool cryo_census_add(struct cryo_census *census, const struct cryo_summary *job)
{
    struct cryo_counted *jobs = cryo_grow(census->jobs, census->count, sizeof *jobs);

    if (!jobs)
        return false;
    census->jobs = jobs;

    struct cryo_counted *entry = &jobs[census->count++];
    cryo_copy(entry->app, sizeof entry->app, job->app[0] ? job->app : "unknown");
    cryo_copy(entry->type, sizeof entry->type, job->type);
    entry->need = cryo_need_of(job);
    entry->identity =
        cryo_hash(CRYO_HASH_START, job->started, strlen(job->started)) << 32 | job->job_id;
    return true;
}

static int compare_groups(const struct cryo_counted *a, const struct cryo_counted *b)
{
    const int by_app = strcmp(a->app, b->app);
    const int by_type = by_app ? by_app : strcmp(a->type, b->type);

    return by_type ? by_type : (int)b->need.has_gpus - (int)a->need.has_gpus;
}

static int compare_jobs(const void *first, const void *second)
{
    const struct cryo_counted *a = first;
    const struct cryo_counted *b = second;
    const int by_group = compare_groups(a, b);

    return by_group ? by_group : (a->identity > b->identity) - (a->identity < b->identity);
}

void cryo_census_sort(struct cryo_census *census)
{
    size_t kept = 0;

    if (census->count)
        qsort(census->jobs, census->count, sizeof *census->jobs, compare_jobs);
    for (size_t i = 0; i < census->count; i++)
        if (kept == 0 || compare_jobs(&census->jobs[kept - 1], &census->jobs[i]) != 0)
            census->jobs[kept++] = census->jobs[i];
    census->count = kept;
}

static uint64_t cpus_of(const struct cryo_need *need)
{
    return need->cpus;
}

static uint64_t memory_of(const struct cryo_need *need)
{
    return need->memory_mb;
}

static uint64_t gpu_memory_of(const struct cryo_need *need)
{
    return need->gpu_memory_mb;
}

/* The least that is enough for that many of the jobs that have a figure, found by halving. */
static uint64_t enough(const struct cryo_counted *jobs, size_t count,
                       uint64_t (*figure)(const struct cryo_need *need))
{
    uint64_t low = 0;
    uint64_t high = UINT32_MAX;

    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        size_t known = 0;
        size_t served = 0;

        for (size_t i = 0; i < count; i++) {
            const uint64_t value = jobs[i].need.unfit ? 0 : figure(&jobs[i].need);

            known += value > 0;
            served += value > 0 && value <= middle;
        }
        if (served * 100 >= known * PERCENTILE)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void size_group(const struct cryo_counted *jobs, size_t count, struct cryo_advice *advice)
{
    advice->cpus = (uint32_t)enough(jobs, count, cpus_of);
    advice->memory_mb = enough(jobs, count, memory_of);
    advice->gpu_memory_mb = enough(jobs, count, gpu_memory_of);
    advice->usual_memory_mb = advice->memory_mb;
    /* Too little memory kills a job, so no percentile may hide one that hit its limit. */
    for (size_t i = 0; i < count; i++)
        if (!jobs[i].need.unfit && jobs[i].need.hit_memory)
            advice->memory_mb = CRYO_MAX(advice->memory_mb, jobs[i].need.memory_mb);
}

bool cryo_census_next(const struct cryo_census *census, size_t *position,
                      struct cryo_advice *advice)
{
    if (*position >= census->count)
        return false;

    const struct cryo_counted *jobs = census->jobs + *position;
    size_t count = 0;
    *advice =
        (struct cryo_advice){.app = jobs->app, .type = jobs->type, .has_gpus = jobs->need.has_gpus};
    for (; *position < census->count && compare_groups(jobs, jobs + count) == 0; ++*position) {
        const struct cryo_need *need = &jobs[count++].need;

        if (need->unfit) {
            advice->unfit[need->unfit]++;
            continue;
        }
        advice->jobs++;
        advice->ranked += need->has_ranks;
        advice->hit_cpus += need->hit_cpus;
        advice->hit_memory += need->hit_memory;
        advice->rereading += need->rereads;
        advice->rereads_known += need->knows_rereads;
    }
    if (advice->jobs >= CRYO_MIN_JOBS)
        size_group(jobs, count, advice);
    return true;
}

/* cryo.json knows a type by its name alone, so where applications share one the larger stands. */
static void raise_setting(json_t *type, const struct cryo_advice *advice)
{
    const char *key = advice->has_gpus ? "cpus_per_gpu" : "cpus";
    const char *earlier = cryo_json_text(type, "min_mem");
    uint64_t earlier_mb = 0;

    if (advice->ranked < advice->jobs &&
        advice->cpus > json_integer_value(json_object_get(type, key)))
        json_object_set_new(type, key, json_integer(advice->cpus));
    if (!earlier || !cryo_parse_size(earlier, &earlier_mb) || advice->memory_mb > earlier_mb)
        json_object_set_new(type, "min_mem", json_string(cryo_show_size(advice->memory_mb).text));
}

json_t *cryo_census_settings(const struct cryo_census *census)
{
    json_t *types = json_object();
    struct cryo_advice advice;

    for (size_t position = 0; cryo_census_next(census, &position, &advice);) {
        if (!advice.type[0] || !advice.cpus)
            continue;
        if (!json_object_get(types, advice.type))
            json_object_set_new(types, advice.type, json_object());
        raise_setting(json_object_get(types, advice.type), &advice);
    }
    return json_pack("{s:o}", "job_types", types);
}

void cryo_census_free(struct cryo_census *census)
{
    free(census->jobs);
    *census = (struct cryo_census){0};
}
