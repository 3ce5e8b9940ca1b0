/*
 * Polls cryo-gpu-probe, restarts it after a failure, and works out the job's share of its reading.
 */
#include "gpus.h"

#include "io/await.h"

static bool owns(const void *job, pid_t pid)
{
    return cryo_is_member(job, pid);
}

void cryo_gpu_sampler_open(struct cryo_gpu_sampler *gpus, const struct cryo_watchdog_args *args)
{
    cryo_path_from_self("cryo-gpu-probe", gpus->program);
    gpus->probe = (struct cryo_probe){.program = gpus->program,
                                      .library = args->nvml_library,
                                      .deadline_s = args->gpu_deadline_s};
}

void cryo_gpu_sampler_read(struct cryo_gpu_sampler *gpus, const struct cryo_judge_config *config,
                           double wait_s)
{
    const bool was_asked_before = gpus->probe.asked_s != 0;

    if (cryo_now_s() < gpus->retry_s)
        return;
    gpus->answer = cryo_probe_read(&gpus->probe, wait_s, &gpus->reading);
    /* A late answer may be a whole interval old. */
    if (gpus->answer == CRYO_PROBE_ANSWERED && was_asked_before)
        gpus->answer = cryo_probe_read(&gpus->probe, wait_s, &gpus->reading);
    if (gpus->answer == CRYO_PROBE_FAILED)
        gpus->retry_s = cryo_now_s() + CRYO_MAX(config->window_s, gpus->probe.deadline_s);
}

void cryo_gpu_sampler_refresh(struct cryo_gpu_sampler *gpus, const struct cryo_sampler *sampler,
                              struct cryo_sample *sample)
{
    const struct cryo_watchdog_args *args = sampler->args;
    const struct cryo_gpu_user user = {.given = args->gpus,
                                       .has_device_open = sampler->has_nvidia_device,
                                       .idle_percent = args->config.thresholds.idle_gpu_percent,
                                       .owns = owns,
                                       .job = &sampler->processes};
    struct cryo_totals *totals = &sample->totals;
    struct cryo_gpu_use *use = &gpus->use;

    *use = (struct cryo_gpu_use){0};
    if (args->gpus[0] || sampler->has_nvidia_device) {
        cryo_gpu_sampler_read(gpus, &args->config, CRYO_MIN(args->config.interval_s, 2));
        *use = cryo_gpu_use(&gpus->reading, &user);
    }
    if (sampler->has_other_gpu)
        cryo_copy(use->unknown, sizeof use->unknown,
                  "it uses a GPU through another driver than NVIDIA's");
    sample->gpus = CRYO_MAX(use->count, sampler->has_other_gpu);
    totals->gpu_s = use->percent / 100 * totals->span_s;
    totals->gpu_unknown_s = use->unknown[0] ? totals->span_s : 0;
    cryo_copy(sample->gpu_problem, sizeof sample->gpu_problem, use->unknown);
    if (use->lost) {
        totals->gpu_lost_s = totals->span_s;
        cryo_copy(sample->lost_gpu, sizeof sample->lost_gpu, cryo_gpu_label(use->lost).text);
    }
}
