#include "meter.h"

#include <sys/wait.h>
#include <unistd.h>

static const double SOONEST_SAVE_S = 1;
static const double LATEST_SAVE_S = 55;

enum {
    MOST_TALLIES_PER_SAMPLE = 4096
};

static json_t *cache_of(const struct cryo_meter *meter)
{
    const struct cryo_brief *brief = meter->sampler->brief;
    char path[sizeof brief->cache];

    if (!brief->cache[0])
        return json_null();
    cryo_copy(path, sizeof path, brief->cache);
    cryo_make_printable(path);
    return json_pack("{s:s, s:s, s:o, s:o}", "kind", brief->cache_mb ? "ram" : "ssd", "path", path,
                     "reserved_mb", cryo_json_count_or_null(brief->cache_mb), "peak_mb",
                     cryo_json_measured(meter->cache.is_measured ? meter->cache.peak_mb : -1));
}

static void write_down(struct cryo_meter *meter, double tail_s)
{
    json_object_set_new(meter->voice->report, "cache", cache_of(meter));
    cryo_report_set_usage(meter->voice->report, &meter->usage, tail_s);
    meter->voice->is_unsaved = true;
}

void cryo_meter_open(struct cryo_meter *meter, const struct cryo_sampler *sampler,
                     struct cryo_voice *voice, bool is_late)
{
    meter->sampler = sampler;
    meter->voice = voice;
    meter->is_late = is_late;
    meter->tallies = cryo_mail_listen(CRYO_TOPIC_TALLIES, sampler->brief->terms.job_id);
    cryo_usage_start(&meter->usage);
    write_down(meter, 0);
}

static void hear_tallies(struct cryo_meter *meter)
{
    struct cryo_tally tally;
    pid_t sender = 0;

    for (int i = 0; i < MOST_TALLIES_PER_SAMPLE && meter->tallies >= 0 &&
                    cryo_mail_next(meter->tallies, &tally, sizeof tally, &sender);
         i++) {
        if (tally.step_id == meter->sampler->brief->step_id)
            cryo_report_set_exit(meter->voice->report, tally.status);
        if (meter->is_late)
            tally.cpu_us = tally.storage_bytes = 0;
        cryo_usage_add_tally(&meter->usage, &tally);
    }
}

static double ram_cache_mb(const struct cryo_meter *meter)
{
    return meter->sampler->brief->cache_mb ? meter->cache.held_mb : 0;
}

void cryo_meter_add(struct cryo_meter *meter, const struct cryo_sample *sample,
                    const struct cryo_gpu_use *gpus)
{
    const struct cryo_sampler *sampler = meter->sampler;
    struct cryo_levels levels = cryo_levels_unmeasured();

    cryo_cache_gauge_read(&meter->cache, meter->voice, false);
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
    if (at_s >= meter->next_save_s || meter->voice->is_unsaved) {
        write_down(meter, 0);
        meter->next_save_s = at_s + CRYO_MIN(CRYO_MAX(at_s / 2, SOONEST_SAVE_S), LATEST_SAVE_S);
    }
}

void cryo_meter_close(struct cryo_meter *meter)
{
    const struct cryo_cgroup_usage last = cryo_cgroup_read(&meter->sampler->cgroup);
    struct cryo_levels levels = cryo_levels_unmeasured();

    if (last.has_oom_kills)
        levels.oom_kills = (double)last.oom_kills;
    cryo_usage_add_levels(&meter->usage, &levels);
    cryo_cache_gauge_read(&meter->cache, meter->voice, true);
    hear_tallies(meter);
    if (meter->tallies >= 0)
        close(meter->tallies);
    write_down(meter, cryo_now_s() - meter->sampler->last_s);
}
