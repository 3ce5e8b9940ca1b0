#include "tips.h"

#include "util/units.h"

static const double IDLE_GPU_PERCENT = 5;

/* Asking for less is worth a word from this much of what it had. */
static const double SPARE = 0.25;

static void add_memory(json_t *tips, const struct cryo_summary *job, const struct cryo_need *need)
{
    const struct cryo_shown ask = cryo_show_size(need->memory_mb);
    const bool is_limited = job->peak_page_cache_mb >= 0;

    if (need->hit_memory)
        json_array_append_new(tips, json_sprintf("It %s: ask for --mem=%s.",
                                                 job->oom_kills > 0 ? "ran out of memory"
                                                                    : "reached its memory limit",
                                                 ask.text));
    if (need->rereads)
        json_array_append_new(
            tips, json_sprintf("More memory would help: %s of the %s that it read from storage was "
                               "read before. Try %s%s%s--cryo-cache.",
                               cryo_show_about(job->reread_bytes / CRYO_MB).text,
                               cryo_show_about(job->read_bytes / CRYO_MB).text,
                               is_limited ? "--mem=" : "", is_limited ? ask.text : "",
                               is_limited ? ", or " : ""));
    if (need->hit_memory || need->rereads || need->unfit)
        return;
    json_array_append_new(
        tips,
        (double)need->memory_mb <= (1 - SPARE) * (double)need->had_memory_mb
            ? json_sprintf("%s--mem=%s would do.",
                           need->knows_rereads ? "More memory would not help; " : "", ask.text)
            : json_sprintf("Its memory was about right%s.",
                           need->knows_rereads ? ", and more would not help" : ""));
}

static void add_cpus(json_t *tips, const struct cryo_summary *job, const struct cryo_need *need)
{
    const bool is_per_gpu = need->has_gpus && !need->has_ranks;
    const uint64_t units = (uint64_t)CRYO_MAX(need->has_ranks ? job->ranks : job->gpus, 1);
    const uint64_t each =
        cryo_div_up(cryo_times(need->cpus, (uint64_t)CRYO_MAX(job->gpus, 1)), units);
    const double cpus = (double)each * (double)units;
    char ask[64] = "";

    cryo_append(ask, sizeof ask, "%s%s", is_per_gpu ? "--cryo-cpus-per-gpu=" : "-c ",
                cryo_show_count(each).text);
    if (need->hit_cpus && cpus >= job->cpus + (double)units)
        json_array_append_new(
            tips, json_sprintf("Its threads waited for CPUs: ask for %s, or start fewer.", ask));
    else if (need->hit_cpus)
        json_array_append_new(
            tips,
            json_string(
                "It used all of its CPUs, or was kept waiting for them: do not ask for fewer."));
    else if (!need->unfit && cpus <= (1 - SPARE) * job->cpus)
        json_array_append_new(tips, json_sprintf("It left CPUs idle; %s would do.", ask));
}

json_t *cryo_tips_for(const struct cryo_summary *job)
{
    const struct cryo_need need = cryo_need_of(job);
    json_t *tips = json_array();

    if (need.unfit)
        json_array_append_new(tips, json_sprintf("Sizes are not advised from a job that is %s.",
                                                 need.unfit == CRYO_UNFIT_FAILED
                                                     ? "cut short"
                                                     : cryo_unfit_name(need.unfit)));
    if (need.unfit == CRYO_UNFIT_SPANS_NODES || need.cpus == 0)
        return tips;
    add_memory(tips, job, &need);
    add_cpus(tips, job, &need);
    if (!need.unfit && job->gpu_percent >= 0 && job->gpu_percent < IDLE_GPU_PERCENT)
        json_array_append_new(tips, json_string("Its GPUs were nearly idle: it may need fewer, or "
                                                "be waiting for CPUs or storage."));
    if (!need.unfit && need.gpu_memory_mb)
        json_array_append_new(tips, json_sprintf("Its GPU memory fits --cryo-min-vram=%s.",
                                                 cryo_show_size(need.gpu_memory_mb).text));
    return tips;
}
