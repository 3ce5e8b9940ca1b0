/*
 * Gathers memory, GPU, cache and rusage figures after each sample, and copies them to the report.
 */
#include "usage_log.h"

#include <unistd.h>

#include "io/await.h"
#include "io/step_events.h"

static const double MIN_SAVE_INTERVAL_S = 1;
static const double MAX_SAVE_INTERVAL_S = 55;

enum {
    MAX_EVENTS_PER_SAMPLE = 4096
};

static json_t *cache_of(const struct cryo_usage_log *usage_log)
{
    const struct cryo_watchdog_args *args = usage_log->sampler->args;
    char path[sizeof args->cache];

    if (!args->cache[0])
        return json_null();
    cryo_copy(path, sizeof path, args->cache);
    cryo_make_printable(path);
    return json_pack(
        "{s:s, s:s, s:o, s:o}", "kind", args->cache_mb ? "ram" : "ssd", "path", path, "reserved_mb",
        cryo_json_count_or_null(args->cache_mb), "peak_mb",
        cryo_json_measured(usage_log->cache.is_measured ? usage_log->cache.peak_mb : -1));
}

static void update_report(struct cryo_usage_log *usage_log, double tail_s)
{
    json_object_set_new(usage_log->job_log->report, "cache", cache_of(usage_log));
    cryo_report_set_usage(usage_log->job_log->report, &usage_log->usage, tail_s);
    usage_log->job_log->is_unsaved = true;
}

void cryo_usage_log_open(struct cryo_usage_log *usage_log, const struct cryo_sampler *sampler,
                         struct cryo_job_log *job_log, bool is_late)
{
    usage_log->sampler = sampler;
    usage_log->job_log = job_log;
    usage_log->is_late = is_late;
    usage_log->listener = cryo_step_event_listen(CRYO_EVENT_RUSAGE, sampler->args->config.job_id);
    cryo_usage_start(&usage_log->usage);
    update_report(usage_log, 0);
}

static void read_rusage_events(struct cryo_usage_log *usage_log)
{
    struct cryo_step_rusage rusage;
    pid_t sender = 0;

    for (int i = 0; i < MAX_EVENTS_PER_SAMPLE && usage_log->listener >= 0 &&
                    cryo_step_event_next(usage_log->listener, &rusage, sizeof rusage, &sender);
         i++) {
        if (rusage.step_id == usage_log->sampler->args->step_id)
            cryo_report_set_exit(usage_log->job_log->report, rusage.status);
        if (usage_log->is_late)
            rusage.cpu_us = rusage.storage_bytes = 0;
        cryo_usage_add_rusage(&usage_log->usage, &rusage);
    }
}

void cryo_usage_log_add(struct cryo_usage_log *usage_log, const struct cryo_sample *sample,
                        const struct cryo_gpu_use *gpus)
{
    const struct cryo_sampler *sampler = usage_log->sampler;
    struct cryo_levels levels = cryo_levels_unmeasured();

    cryo_cache_size_refresh(&usage_log->cache, usage_log->job_log, false);
    cryo_footprint_read(&usage_log->footprint, &sampler->processes,
                        sampler->args->cache_mb ? usage_log->cache.used_mb : 0, &sample->totals,
                        &levels);
    if (sampler->memory.counts_oom_kills)
        levels.oom_kills = (double)sampler->memory.job_oom_kills;
    if (gpus->count > 0 && !gpus->unknown[0] && !gpus->lost) {
        levels.gpu_percent = gpus->mean_percent;
        levels.gpu_memory_mb = gpus->memory_mb ? (double)gpus->memory_mb : CRYO_UNMEASURED;
    }
    cryo_usage_add(&usage_log->usage, sample, &levels);
    read_rusage_events(usage_log);

    const double at_s = usage_log->usage.span_s;
    if (at_s >= usage_log->next_save_s || usage_log->job_log->is_unsaved) {
        update_report(usage_log, 0);
        usage_log->next_save_s =
            at_s + CRYO_MIN(CRYO_MAX(at_s / 2, MIN_SAVE_INTERVAL_S), MAX_SAVE_INTERVAL_S);
    }
}

void cryo_usage_log_close(struct cryo_usage_log *usage_log)
{
    const struct cryo_cgroup_usage last = cryo_cgroup_read(&usage_log->sampler->cgroup);
    struct cryo_levels levels = cryo_levels_unmeasured();

    if (last.has_oom_kills)
        levels.oom_kills = (double)last.oom_kills;
    cryo_usage_add_levels(&usage_log->usage, &levels);
    cryo_cache_size_refresh(&usage_log->cache, usage_log->job_log, true);
    read_rusage_events(usage_log);
    if (usage_log->listener >= 0)
        close(usage_log->listener);
    update_report(usage_log, cryo_now_s() - usage_log->sampler->last_s);
}
