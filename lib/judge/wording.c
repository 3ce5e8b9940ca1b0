#include "judge/wording.h"

#define ADD(line, ...) cryo_append((line)->text, sizeof(line)->text, __VA_ARGS__)

#define LAST_LINE ". Last real log line: "
#define WITHHELD LAST_LINE "withheld, as its file may be more private than this message; see %s. "

static bool has_too_many_threads(const struct cryo_judgement *now)
{
    return now->latest.cores > 0 && now->latest.busy_threads > now->latest.cores &&
           (cryo_has_own_cores(now) || now->latest.busy_threads >= 2 * now->latest.cores);
}

static bool has_neighbour(const struct cryo_judgement *now)
{
    return !cryo_has_own_cores(now) || !has_too_many_threads(now);
}

static void add_use(struct cryo_line *line, const struct cryo_judgement *now)
{
    const struct cryo_sample *latest = &now->latest;

    ADD(line, "no progress for %s, and %u process%s using %.1f%% of a core",
        cryo_show_duration(now->quiet_s).text, latest->processes,
        latest->processes == 1 ? "" : "es", now->cpu_percent);
    if (now->is_gpu_known && !latest->lost_gpu[0])
        ADD(line, " and %.0f%% of a GPU", now->gpu_percent);
}

static void add_causes(struct cryo_line *line, const struct cryo_judgement *now)
{
    const struct cryo_sample *latest = &now->latest;

    if (latest->lost_gpu[0])
        ADD(line, "; the driver has lost %s", latest->lost_gpu);
    if (latest->lost_rank[0])
        ADD(line, "; %s", latest->lost_rank);
    if (now->is_spinning)
        ADD(line, "; every busy thread is inside %s", latest->waiting_in);
    if (latest->blocked_on[0])
        ADD(line, "; it waits for %s", latest->blocked_on);
    if (latest->stopped[0])
        ADD(line, "; %s is stopped", latest->stopped);
}

static void add_starved(struct cryo_line *line, const struct cryo_judge_config *config,
                        const struct cryo_judgement *now)
{
    const struct cryo_sample *latest = &now->latest;

    ADD(line,
        "for %s it has waited for a CPU %.0f%% of the time that it could have run, and got "
        "%.0f%% of a core",
        cryo_show_duration(config->window_s).text,
        100 * now->wait_percent / (now->wait_percent + now->cpu_percent), now->cpu_percent);
    if (has_too_many_threads(now))
        ADD(line, "; it runs %u busy threads on %u core%s", latest->busy_threads, latest->cores,
            cryo_plural(latest->cores));
    if (has_neighbour(now))
        ADD(line, "; its cores go to %s",
            latest->neighbour[0] ? latest->neighbour : "something that this user cannot see");
}

static void add_thrashing(struct cryo_line *line, const struct cryo_judge_config *config,
                          const struct cryo_judgement *now)
{
    ADD(line,
        "for %s it has lost %.0f%% of its time to reclaiming, swapping or compacting memory, "
        "with %.0f major faults a second",
        cryo_show_duration(config->window_s).text, CRYO_MIN(now->memory_percent, 100),
        now->faults_per_s);
    if (now->latest.memory_limit[0])
        ADD(line, "; it holds %s", now->latest.memory_limit);
}

static void add_last_line(struct cryo_line *line, const struct cryo_sample *latest)
{
    if (latest->last_line[0])
        ADD(line, LAST_LINE "\"%s\". ", latest->last_line);
    else if (latest->last_line_withheld[0])
        ADD(line, WITHHELD, latest->last_line_withheld);
    else
        ADD(line, LAST_LINE "none. ");
}

static const char *cure_for(const struct cryo_judgement *now)
{
    switch (now->verdict) {
    case CRYO_VERDICT_STALLED:
        return "If it is not waiting for something";
    case CRYO_VERDICT_IO_BLOCKED:
        return "Check that file or mount. If it will not answer";
    case CRYO_VERDICT_SPIN_WAITING:
        return "Look for the rank or GPU that it waits for. If that will not answer";
    case CRYO_VERDICT_RANK_LOST:
        return "Ask for more memory if that is what ran out. Unless it can finish without that "
               "rank";
    case CRYO_VERDICT_GPU_LOST:
        return "Tell your admin, as the node may need a reboot. To run it elsewhere";
    case CRYO_VERDICT_STARVED:
        return !has_neighbour(now)
                   ? "It is slow, not stuck: use fewer threads, or ask for more CPUs"
                   : "It is slow, not stuck: ask your admin to confine jobs to their cores";
    case CRYO_VERDICT_THRASHING:
        return "It is slow, not stuck: ask for more memory, or use a smaller box or batch";
    default:
        return "It may be healthy, so it is left to run. If this step never takes so long";
    }
}

static void add_action(struct cryo_line *line, struct cryo_action action)
{
    if (action.kind == CRYO_ACTION_SIGNAL)
        ADD(line, "Sending it SIG%s", cryo_show_signal(action.signal).text);
    else
        ADD(line, "%s it", action.kind == CRYO_ACTION_CANCEL ? "Cancelling" : "Requeueing");
}

static void add_next_step(struct cryo_line *line, const struct cryo_judge_config *config,
                          const struct cryo_judgement *now)
{
    const struct cryo_response response = cryo_respond(config, now);

    if (response.action.kind != CRYO_ACTION_WARN) {
        add_action(line, response.action);
        if (response.excuse == CRYO_EXCUSE_NO_REQUEUE)
            ADD(line, ", as a requeue would break it; restart it from %s", config->restarts_from);
        else if (response.excuse == CRYO_EXCUSE_REQUEUED_ENOUGH)
            ADD(line, ", as it has been requeued %u time%s; find the cause, then submit it again",
                config->restarts, cryo_plural(config->restarts));
        else if (now->verdict == CRYO_VERDICT_GPU_LOST)
            ADD(line, "; tell your admin, as the node may need a reboot");
        else if (now->verdict == CRYO_VERDICT_RANK_LOST)
            ADD(line, "; ask for more memory if that is what ran out");
        else
            ADD(line, "; if it was only waiting, raise --cryo-stall");
        return;
    }
    if (response.excuse == CRYO_EXCUSE_DOUBT)
        ADD(line, "This is not certain, so nothing is done: %s", now->doubt);
    if (response.excuse == CRYO_EXCUSE_DOUBT && now->latest.gpu_problem[0])
        ADD(line, " (%s)", now->latest.gpu_problem);
    if (response.excuse == CRYO_EXCUSE_AUDIT)
        ADD(line, "It would be %s, but the mode is audit",
            config->action.kind == CRYO_ACTION_CANCEL    ? "cancelled"
            : config->action.kind == CRYO_ACTION_REQUEUE ? "requeued"
                                                         : "signalled");
    if (response.excuse == CRYO_EXCUSE_DOUBT || response.excuse == CRYO_EXCUSE_AUDIT)
        ADD(line, ". ");
    ADD(line, "%s", cure_for(now));
    if (now->verdict != CRYO_VERDICT_STARVED && now->verdict != CRYO_VERDICT_THRASHING)
        ADD(line, ", end it with: scancel %s", config->target);
}

struct cryo_line cryo_word_verdict(const struct cryo_judge_config *config,
                                   const struct cryo_judgement *judgement)
{
    struct cryo_line line = {""};

    ADD(&line, "%s: ", cryo_verdict_name(judgement->verdict));
    if (judgement->verdict == CRYO_VERDICT_STARVED) {
        add_starved(&line, config, judgement);
    } else if (judgement->verdict == CRYO_VERDICT_THRASHING) {
        add_thrashing(&line, config, judgement);
    } else {
        add_use(&line, judgement);
        add_causes(&line, judgement);
    }
    add_last_line(&line, &judgement->latest);
    add_next_step(&line, config, judgement);
    ADD(&line, ".");
    cryo_make_printable(line.text);
    return line;
}

bool cryo_word_without_quote(const char *message, const char *where, struct cryo_line *line)
{
    const char *start = strstr(message, LAST_LINE "\"");
    const char *rest = "";

    if (!start)
        return false;
    /* The quoted line may itself hold what ends a quote, so only the last counts. */
    for (const char *end = start + strlen(LAST_LINE); (end = strstr(end + 1, "\". "));)
        rest = end + strlen("\". ");
    if (strlen(message) >= sizeof line->text - 1) /* it was cut, perhaps inside the quote */
        rest = "";
    *line = (struct cryo_line){""};
    ADD(line, "%.*s" WITHHELD "%s", (int)(start - message), message, where, rest);
    cryo_make_printable(line->text);
    return true;
}

struct cryo_line cryo_word_over(const struct cryo_episode *episode,
                                const struct cryo_judgement *judgement)
{
    const bool was_slow =
        episode->verdict == CRYO_VERDICT_STARVED || episode->verdict == CRYO_VERDICT_THRASHING;
    struct cryo_line line = {""};

    ADD(&line, "%s%s, %s after that verdict", was_slow ? "no longer " : "working again",
        was_slow ? cryo_verdict_name(episode->verdict) : "",
        cryo_show_duration(judgement->at_s - episode->opened_s).text);
    return line;
}
