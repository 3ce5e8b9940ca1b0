#include "usage_log.h"

#include <sys/wait.h>
#include <unistd.h>

#include "io/await.h"

static const double SOONEST_SAVE_S = 1;
static const double LATEST_SAVE_S = 55;

enum {
    MAX_TALLIES_PER_SAMPLE = 4096
};

static json_t *cache_of(const struct cryo_usage_log *meter)
{
    const struct cryo_watchdog_args *args = meter->sampler->args;
    char path[sizeof args->cache];

    if (!args->cache[0])
        return json_null();
    cryo_copy(path, sizeof path, args->cache);
    cryo_make_printable(path);
    return json_pack("{s:s, s:s, s:o, s:o}", "kind", args->cache_mb ? "ram" : "ssd", "path", path,
                     "reserved_mb", cryo_json_count_or_null(args->cache_mb), "peak_mb",
                     cryo_json_measured(meter->cache.is_measured ? meter->cache.peak_mb : -1));
}

static void write_down(struct cryo_usage_log *meter, double tail_s)
{
    json_object_set_new(meter->job_log->report, "cache", cache_of(meter));
    cryo_report_set_usage(meter->job_log->report, &meter->usage, tail_s);
    meter->job_log->is_unsaved = true;
}

void cryo_usage_log_open(struct cryo_usage_log *meter, const struct cryo_sampler *sampler,
                         struct cryo_job_log *job_log, bool is_late)
{
    meter->sampler = sampler;
    meter->job_log = job_log;
    meter->is_late = is_late;
    meter->tallies = cryo_step_event_listen(CRYO_EVENT_RUSAGE, sampler->args->config.job_id);
    cryo_usage_start(&meter->usage);
    write_down(meter, 0);
}

static void hear_tallies(struct cryo_usage_log *meter)
{
    struct cryo_step_rusage rusage;
    pid_t sender = 0;

    for (int i = 0; i < MAX_TALLIES_PER_SAMPLE && meter->tallies >= 0 &&
                    cryo_step_event_next(meter->tallies, &rusage, sizeof rusage, &sender);
         i++) {
        if (rusage.step_id == meter->sampler->args->step_id)
            cryo_report_set_exit(meter->job_log->report, rusage.status);
        if (meter->is_late)
            rusage.cpu_us = rusage.storage_bytes = 0;
        cryo_usage_add_rusage(&meter->usage, &rusage);
    }
}

static double ram_cache_mb(const struct cryo_usage_log *meter)
{
    return meter->sampler->args->cache_mb ? meter->cache.held_mb : 0;
}

void cryo_usage_log_add(struct cryo_usage_log *meter, const struct cryo_sample *sample,
                        const struct cryo_gpu_use *gpus)
{
    const struct cryo_sampler *sampler = meter->sampler;
    struct cryo_levels levels = cryo_levels_unmeasured();

    cryo_cache_gauge_read(&meter->cache, meter->job_log, false);
    cryo_footprint_read(&meter->footprint, &sampler->processes, ram_cache_mb(meter),
                        &sample->totals, &levels);
    if (sampler->memory.counts_oom_kills)
        levels.oom_kills = (double)sampler->memory.job_oom_kills;
    if (gpus->count > 0 && !gpus->unknown[0] && !gpus->lost) {
        levels.gpu_percent = gpus->mean_percent;
        levels.gpu_memory_mb = gpus->memory_mb ? (double)gpus->memory_mb : CRYO_UNMEASURED;
    }
    cryo_usage_add(&meter->usage, sample, &levels);
    hear_tallies(meter);

    const double at_s = meter->usage.span_s;
    if (at_s >= meter->next_save_s || meter->job_log->is_unsaved) {
        write_down(meter, 0);
        meter->next_save_s = at_s + CRYO_MIN(CRYO_MAX(at_s / 2, SOONEST_SAVE_S), LATEST_SAVE_S);
    }
}

void cryo_usage_log_close(struct cryo_usage_log *meter)
{
    const struct cryo_cgroup_usage last = cryo_cgroup_read(&meter->sampler->cgroup);
    struct cryo_levels levels = cryo_levels_unmeasured();

    if (last.has_oom_kills)
        levels.oom_kills = (double)last.oom_kills;
    cryo_usage_add_levels(&meter->usage, &levels);
    cryo_cache_gauge_read(&meter->cache, meter->job_log, true);
    hear_tallies(meter);
    if (meter->tallies >= 0)
        close(meter->tallies);
    write_down(meter, cryo_now_s() - meter->sampler->last_s);
}
