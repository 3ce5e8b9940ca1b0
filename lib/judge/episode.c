#include "judge/episode.h"

static enum cryo_excuse excuse_for(const struct cryo_judge_config *config,
                                   const struct cryo_judgement *judgement)
{
    const bool could_be_waiting =
        judgement->verdict == CRYO_VERDICT_STALLED || judgement->verdict == CRYO_VERDICT_IO_BLOCKED;

    if (!cryo_verdict_is_stuck(judgement->verdict))
        return CRYO_EXCUSE_NOT_STUCK;
    if (judgement->doubt)
        return CRYO_EXCUSE_DOUBT;
    if (config->action.kind <= CRYO_ACTION_WARN)
        return CRYO_EXCUSE_NONE;
    if (could_be_waiting && config->may_wait && !config->action_was_asked)
        return CRYO_EXCUSE_MAY_WAIT;
    if (config->audit)
        return CRYO_EXCUSE_AUDIT;
    if (config->action.kind != CRYO_ACTION_REQUEUE)
        return CRYO_EXCUSE_NONE;
    if (config->restarts_from[0])
        return CRYO_EXCUSE_NO_REQUEUE;
    return config->restarts >= config->requeue_limit ? CRYO_EXCUSE_REQUEUED_ENOUGH
                                                     : CRYO_EXCUSE_NONE;
}

struct cryo_response cryo_respond(const struct cryo_judge_config *config,
                                  const struct cryo_judgement *judgement)
{
    struct cryo_response response = {{CRYO_ACTION_WARN, 0}, excuse_for(config, judgement)};

    if (response.excuse == CRYO_EXCUSE_NO_REQUEUE || response.excuse == CRYO_EXCUSE_REQUEUED_ENOUGH)
        response.action.kind = CRYO_ACTION_CANCEL;
    else if (response.excuse == CRYO_EXCUSE_NONE && config->action.kind > CRYO_ACTION_WARN)
        response.action = config->action;
    return response;
}

/* Half a window without a verdict, so that a figure that hovers at a threshold is one episode. */
static bool is_over(const struct cryo_episode *episode, const struct cryo_judge_config *config,
                    const struct cryo_judgement *judgement)
{
    const bool was_silent =
        cryo_verdict_is_stuck(episode->verdict) || episode->verdict == CRYO_VERDICT_BUSY_SILENT;

    return judgement->latest.processes > 0 &&
           ((was_silent && judgement->latest.progress) ||
            judgement->at_s - episode->held_s >= config->window_s / 2);
}

enum cryo_news cryo_episode_update(struct cryo_episode *episode,
                                   const struct cryo_judge_config *config,
                                   const struct cryo_judgement *judgement)
{
    const uint32_t bit = 1U << judgement->verdict;

    if (judgement->verdict != CRYO_VERDICT_NONE || judgement->latest.suspended)
        episode->held_s = judgement->at_s;
    if (judgement->latest.suspended)
        return CRYO_NEWS_NONE;
    if (episode->is_open && is_over(episode, config, judgement)) {
        episode->is_open = false;
        return CRYO_NEWS_OVER;
    }
    if (judgement->verdict == CRYO_VERDICT_NONE)
        return CRYO_NEWS_NONE;
    if (!episode->is_open)
        *episode = (struct cryo_episode){
            .is_open = true, .opened_s = judgement->at_s, .held_s = judgement->at_s};

    const bool acts = cryo_respond(config, judgement).action.kind != CRYO_ACTION_WARN;
    if (episode->has_acted || ((episode->told & bit) && !acts))
        return CRYO_NEWS_NONE;
    episode->verdict = judgement->verdict;
    episode->told |= bit;
    episode->has_acted = acts;
    return CRYO_NEWS_VERDICT;
}
