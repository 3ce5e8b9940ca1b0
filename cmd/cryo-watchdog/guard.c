#include "guard.h"

#include <errno.h>
#include <signal.h>

#include "io/await.h"
#include "sample/owner.h"

static const double RECHECK_S = 1;

struct strangers {
    unsigned count;
    char text[900]; /* those that have not been named before */
};

/* One that has ended since the reading may have been the job's own. */
static bool is_stranger(const struct cryo_gpu_guard *guard, pid_t pid)
{
    const struct cryo_process *process = cryo_processes_find(&guard->sampler->processes, pid);

    return process ? !process->is_member : pid > 0 && kill(pid, 0) != 0 && errno == EPERM;
}

static bool is_news(struct cryo_gpu_guard *guard, pid_t pid)
{
    for (size_t i = 0; i < guard->named_count; i++)
        if (guard->named[i] == pid)
            return false;
    if (guard->named_count == CRYO_COUNT(guard->named))
        return false;
    guard->named[guard->named_count++] = pid;
    return true;
}

static struct strangers find_strangers(struct cryo_gpu_guard *guard)
{
    const struct cryo_watchdog_args *args = guard->sampler->args;
    const struct cryo_gpu_reading *reading = &guard->gpus->reading;
    struct strangers found = {0};

    for (const struct cryo_gpu *gpu = reading->gpus;
         !args->shares_gpus && gpu < reading->gpus + reading->count; gpu++)
        for (uint32_t i = 0; cryo_gpu_is_listed(args->gpus, gpu) && i < gpu->process_count; i++) {
            const struct cryo_gpu_process *process = &gpu->processes[i];

            if (!is_stranger(guard, process->pid))
                continue;
            found.count++;
            if (is_news(guard, process->pid))
                cryo_append(found.text, sizeof found.text, "%s%s holds %s of %s",
                            found.text[0] ? "; " : "",
                            cryo_owner_of(process->pid, &guard->timed_call).text,
                            process->memory_mb ? cryo_show_size(process->memory_mb).text : "some",
                            cryo_gpu_label(gpu).text);
        }
    return found;
}

/* Reads the GPUs, and then the job's processes, so that none of its own is missed. */
static bool look(struct cryo_gpu_guard *guard, double seconds)
{
    struct cryo_gpus *gpus = guard->gpus;

    cryo_gpus_read(gpus, &guard->sampler->args->config, seconds);
    for (uint32_t i = 0; i < gpus->reading.count; i++)
        if (gpus->reading.gpus[i].process_count > 0) {
            cryo_sampler_find_processes(guard->sampler);
            break;
        }
    return gpus->answer == CRYO_PROBE_ANSWERED && !gpus->reading.problem[0];
}

/* Why its GPUs' processes are not all known, or NULL. */
static const char *blind_spot(const struct cryo_gpu_guard *guard)
{
    const struct cryo_gpu_reading *reading = &guard->gpus->reading;
    const char *given = guard->sampler->args->gpus;
    uint32_t known = 0;

    for (uint32_t i = 0; i < reading->count; i++)
        known += cryo_gpu_is_listed(given, &reading->gpus[i]) && reading->gpus[i].has_processes;
    return known >= cryo_gpu_list_length(given) ? NULL
           : reading->problem[0]                ? reading->problem
                                                : "NVML does not list their processes";
}

bool cryo_guard_launch(struct cryo_gpu_guard *guard)
{
    const struct cryo_watchdog_args *args = guard->sampler->args;
    const struct cryo_guard rule = args->guard;
    const double started_s = cryo_now_s();
    bool has_waited = false;

    while (look(guard, args->gpu_deadline_s) && !cryo_await_is_cut_short()) {
        const struct strangers found = find_strangers(guard);
        const double waited_s = cryo_now_s() - started_s;

        if (found.count == 0)
            break;
        if (rule.kind == CRYO_GUARD_FAIL) {
            cryo_job_log_say(guard->job_log,
                             "gpu-busy: %s. The program is not started, as --cryo-gpu-busy=fail "
                             "asks; tell your admin",
                             found.text);
            return false;
        }
        if (found.text[0])
            cryo_job_log_say(guard->job_log, "gpu-busy: %s. Waiting for it to leave%s%s",
                             found.text, rule.wait_s > 0 ? ", for up to " : "",
                             rule.wait_s > 0 ? cryo_show_duration(rule.wait_s).text : "");
        if (rule.wait_s > 0 && waited_s >= rule.wait_s) {
            cryo_job_log_say(guard->job_log,
                             "the GPU is still busy after %s, and the program starts all the same",
                             cryo_show_duration(rule.wait_s).text);
            return true;
        }
        has_waited = true;
        (void)cryo_await(-1,
                         rule.wait_s > 0 ? CRYO_MIN(rule.wait_s - waited_s, RECHECK_S) : RECHECK_S);
    }
    if (cryo_await_is_cut_short())
        return true;
    guard->has_said_failure = guard->gpus->answer == CRYO_PROBE_FAILED;
    if (blind_spot(guard))
        cryo_job_log_say(guard->job_log,
                         "the program starts without a check for strangers on its GPUs: %s",
                         blind_spot(guard));
    else if (has_waited)
        cryo_job_log_say(guard->job_log, "the GPU is free after %s, and the program starts",
                         cryo_show_duration(cryo_now_s() - started_s).text);
    return true;
}

void cryo_guard_first_look(struct cryo_gpu_guard *guard, double seconds)
{
    (void)look(guard, seconds);
    cryo_guard_tend(guard);
}

void cryo_guard_tend(struct cryo_gpu_guard *guard)
{
    const struct cryo_gpus *gpus = guard->gpus;
    const struct strangers found = find_strangers(guard);

    /* A daemon's processes, as docker's are, may be working for the job. */
    if (found.text[0] && !guard->sampler->args->config.uses_daemon)
        cryo_job_log_say(
            guard->job_log,
            "gpu-busy: %s. This job may run out of GPU memory; tell your admin, or ask "
            "for --cryo-gpu-busy=wait",
            found.text);
    if (gpus->answer == CRYO_PROBE_FAILED && !guard->has_said_failure) {
        guard->has_said_failure = true;
        cryo_job_log_say(guard->job_log, "this job's GPUs cannot be watched for now: %s",
                         gpus->reading.problem);
    }
    if (gpus->use.not_given && guard->sampler->args->knows_all_gpus && !guard->has_said_not_given) {
        guard->has_said_not_given = true;
        cryo_job_log_say(
            guard->job_log,
            "this job uses %s, which Slurm did not give it and may give to another job; "
            "do not set CUDA_VISIBLE_DEVICES in its script",
            cryo_gpu_label(gpus->use.not_given).text);
    }
}
