#include "watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/await.h"
#include "judge/trace.h"
#include "judge/wording.h"
#include "protocol/helpers.h"

static const double MAX_NOTIFY_WAIT_S = 10;
static const double DYING_S = 0.04;

void cryo_watch_open(struct cryo_watch *watch, const struct cryo_watchdog_args *args,
                     enum cryo_turn turn)
{
    watch->args = args;
    cryo_sampler_open(&watch->sampler, args);
    if (turn == CRYO_TURN_LATER) /* what the job has used so far is not the first sample's */
        cryo_sampler_find_processes(&watch->sampler);
    cryo_job_log_open(&watch->job_log, args, turn != CRYO_TURN_WAITING);
    cryo_usage_log_open(&watch->meter, &watch->sampler, &watch->job_log, turn == CRYO_TURN_LATER);
    cryo_job_log_flush(&watch->job_log);
    cryo_gpus_open(&watch->gpus, args);
    watch->judge.config = &args->config;
    watch->guard = (struct cryo_gpu_guard){
        .sampler = &watch->sampler, .gpus = &watch->gpus, .job_log = &watch->job_log};
    watch->stacks.sampler = watch->actor.sampler = &watch->sampler;
    watch->stacks.job_log = watch->actor.job_log = watch->notifier.job_log = &watch->job_log;
    watch->notifier.last_line = &watch->last_line;
    watch->notifier.type = &watch->type.quote;
    if (args->trace)
        cryo_job_log_trace(&watch->job_log, cryo_trace_head(&args->config));
}

void cryo_watch_launch(struct cryo_watch *watch)
{
    const struct cryo_watchdog_args *args = watch->args;

    watch->was_held = args->gpus[0] && !args->shares_gpus && args->guard.kind != CRYO_GUARD_WARN;
    if (watch->was_held && !cryo_guard_launch(&watch->guard))
        (void)send(CRYO_LAUNCH_FD, "!", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(CRYO_LAUNCH_FD);
    if (args->gpus[0] && !watch->was_held)
        cryo_guard_first_look(&watch->guard,
                              CRYO_MIN(args->config.interval_s, args->gpu_deadline_s));
}

/* Slurm sends these to the whole step as it suspends, resumes or ends it. All are blocked here. */
static bool was_paused(void)
{
    sigset_t signals;
    bool is_pending = false;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCONT);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        is_pending = true;
    return is_pending;
}

static void take_sample(struct cryo_watch *watch, struct cryo_sample *sample)
{
    struct cryo_writer *writer = &watch->job_log.writer;
    struct cryo_totals *totals = &sample->totals;

    watch->sampler.files.stderr_device = writer->stderr_status.st_dev;
    watch->sampler.files.stderr_inode = writer->stderr_status.st_ino;
    cryo_sampler_take(&watch->sampler, sample);
    /* Our own lines must not pass for an explanation of what the job wrote. */
    totals->followed_bytes -= CRYO_MIN(totals->followed_bytes, (double)writer->said_bytes);
    writer->said_bytes = 0;
    cryo_quote_last_line(&watch->last_line, &watch->sampler.files, writer, sample);
    cryo_gpus_refresh(&watch->gpus, &watch->sampler, sample);
    cryo_jobtype_refresh(&watch->type, &watch->sampler, &watch->job_log, sample);
    sample->suspended |= was_paused() || watch->was_held;
    watch->was_held = false;
    if (watch->sampler.files.stderr_is_overwritten)
        cryo_job_log_keep_own_log(&watch->job_log);
}

/* A log that is not there yet is worth a line only once its absence matters. */
static void say_what_is_unseen(struct cryo_watch *watch, bool has_verdict)
{
    const struct cryo_files *files = &watch->sampler.files;

    if (watch->sampler.threads.count == CRYO_MAX_THREADS_READ && !watch->has_said_crowd) {
        watch->has_said_crowd = true;
        cryo_job_log_say(&watch->job_log,
                         "this job has over %d threads. The rest are not read, so no verdict will "
                         "trigger an action",
                         CRYO_MAX_THREADS_READ);
    }
    if (files->named_log_failure && has_verdict && !watch->has_said_log_failure) {
        watch->has_said_log_failure = true;
        cryo_job_log_say(&watch->job_log, "--cryo-log cannot be read: %s: %s", files->named_log,
                         files->named_log_failure == EINVAL ? "not a regular file"
                                                            : strerror(files->named_log_failure));
    }
}

static struct cryo_line word_verdict(const struct cryo_watch *watch,
                                     const struct cryo_judgement *now, enum cryo_scope scope)
{
    struct cryo_judgement shown = *now;

    cryo_quote_put(&watch->last_line, scope, &shown.latest);

    struct cryo_line line = cryo_word_verdict(&watch->args->config, &shown);
    if (watch->args->other_node[0])
        cryo_append(line.text, sizeof line.text, " This is the view from %s.",
                    watch->args->other_node);
    return line;
}

static void announce(struct cryo_watch *watch, const struct cryo_judgement *now)
{
    const struct cryo_judge_config *config = &watch->args->config;
    const struct cryo_action action = cryo_respond(config, now).action;
    const bool wants_stacks =
        cryo_verdict_is_stuck(now->verdict) || now->verdict == CRYO_VERDICT_BUSY_SILENT;
    json_t *stacks = wants_stacks ? cryo_stacks_collect(&watch->stacks) : NULL;

    if (cryo_await_is_cut_short()) {
        json_decref(stacks);
        return;
    }

    const json_t *entry = cryo_report_add_verdict(watch->job_log.report, config, now, stacks);
    cryo_job_log_say(&watch->job_log, "%s", word_verdict(watch, now, CRYO_SCOPE_MESSAGES).text);
    cryo_notifier_send(&watch->notifier, entry, word_verdict(watch, now, CRYO_SCOPE_PUBLIC).text);
    if (action.kind == CRYO_ACTION_WARN)
        return;
    /* Ending the job would end the command too. */
    cryo_notifier_tend(&watch->notifier, CRYO_MIN(config->window_s / 8, MAX_NOTIFY_WAIT_S));
    if (!cryo_await_is_cut_short())
        cryo_actor_begin(&watch->actor, action);
}

static void judge_sample(struct cryo_watch *watch, const struct cryo_sample *sample)
{
    const struct cryo_judge_config *config = &watch->args->config;
    const struct cryo_judgement *now = cryo_judge_add(&watch->judge, sample);
    const enum cryo_news news = cryo_episode_update(&watch->episode, config, now);

    watch->job_log.is_unsaved |= cryo_report_set_verdict(
        watch->job_log.report, watch->episode.is_open ? watch->episode.verdict : CRYO_VERDICT_NONE);
    cryo_actor_tend(&watch->actor,
                    sample->suspended || cryo_respond(config, now).action.kind != CRYO_ACTION_WARN);
    cryo_notifier_tend(&watch->notifier, 0);
    if (watch->actor.is_done)
        return;
    say_what_is_unseen(watch, news == CRYO_NEWS_VERDICT && cryo_verdict_is_stuck(now->verdict));
    if (news == CRYO_NEWS_VERDICT)
        announce(watch, now);
    if (news == CRYO_NEWS_OVER) {
        cryo_actor_withdraw(&watch->actor);
        cryo_job_log_say(&watch->job_log, "%s", cryo_word_over(&watch->episode, now).text);
    }
}

void cryo_watch_round(struct cryo_watch *watch)
{
    const bool judges = watch->args->config.window_s > 0;
    struct cryo_sample sample;

    take_sample(watch, &sample);
    cryo_usage_log_add(&watch->meter, &sample, &watch->gpus.use);
    if (judges && cryo_judge_wants_look(&watch->judge, &sample))
        cryo_stacks_look(&watch->stacks, &sample);
    if (cryo_await_is_cut_short())
        return;
    if (watch->args->trace)
        cryo_job_log_trace(&watch->job_log, cryo_trace_line(&sample));
    cryo_guard_tend(&watch->guard);
    if (judges)
        judge_sample(watch, &sample);
    cryo_job_log_flush(&watch->job_log);
}

unsigned cryo_watch_close(struct cryo_watch *watch)
{
    const bool has_hung = cryo_children_left(0) > 0;

    cryo_probe_stop(&watch->gpus.probe);
    cryo_child_abandon(&watch->notifier.command);
    cryo_actor_close(&watch->actor);
    cryo_usage_log_close(&watch->meter);
    cryo_job_log_close(&watch->job_log);
    cryo_sampler_close(&watch->sampler);
    return cryo_children_left(has_hung ? 0 : DYING_S);
}
