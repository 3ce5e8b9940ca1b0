/* The rules for when a verdict may trigger the action, and for when an episode ends. */
#include "judge/episode.h"

static enum cryo_override override_for(const struct cryo_judge_config *config,
                                       const struct cryo_judgement *judgement)
{
    const struct cryo_verdict_info *verdict = &cryo_verdicts[judgement->verdict];

    if (!verdict->may_act)
        return CRYO_OVERRIDE_NOT_STUCK;
    if (judgement->doubt[0])
        return CRYO_OVERRIDE_DOUBT;
    if (config->action.kind == CRYO_ACTION_UNSET || config->action.kind == CRYO_ACTION_WARN)
        return CRYO_OVERRIDE_NONE;
    if (verdict->may_be_waiting && config->may_wait && !config->action_was_asked)
        return CRYO_OVERRIDE_MAY_WAIT;
    if (config->audit)
        return CRYO_OVERRIDE_AUDIT;
    if (config->action.kind != CRYO_ACTION_REQUEUE)
        return CRYO_OVERRIDE_NONE;
    if (config->restarts_from[0])
        return CRYO_OVERRIDE_NO_REQUEUE;
    return config->restarts >= config->requeue_limit ? CRYO_OVERRIDE_REQUEUE_LIMIT
                                                     : CRYO_OVERRIDE_NONE;
}

struct cryo_response cryo_respond(const struct cryo_judge_config *config,
                                  const struct cryo_judgement *judgement)
{
    struct cryo_response response = {{CRYO_ACTION_WARN, 0}, override_for(config, judgement)};

    if (response.override == CRYO_OVERRIDE_NO_REQUEUE ||
        response.override == CRYO_OVERRIDE_REQUEUE_LIMIT)
        response.action.kind = CRYO_ACTION_CANCEL;
    else if (response.override == CRYO_OVERRIDE_NONE && config->action.kind != CRYO_ACTION_UNSET)
        response.action = config->action;
    return response;
}

/*
 * Progress ends an episode at once, unless the job was only slow. Otherwise it takes half a window
 * with no verdict, so that a figure that hovers at a threshold makes only one episode.
 */
static bool is_over(const struct cryo_episode *episode, const struct cryo_judge_config *config,
                    const struct cryo_judgement *judgement)
{
    return judgement->latest.processes > 0 &&
           ((!cryo_verdicts[episode->verdict].is_slow && judgement->latest.progress) ||
            judgement->at_s - episode->last_verdict_s >= config->window_s / 2);
}

enum cryo_episode_event cryo_episode_update(struct cryo_episode *episode,
                                            const struct cryo_judge_config *config,
                                            const struct cryo_judgement *judgement)
{
    if (judgement->verdict != CRYO_VERDICT_NONE || judgement->latest.suspended)
        episode->last_verdict_s = judgement->at_s;
    if (judgement->latest.suspended)
        return CRYO_EPISODE_UNCHANGED;
    if (episode->is_open && is_over(episode, config, judgement)) {
        episode->is_open = false;
        return CRYO_EPISODE_ENDED;
    }
    if (judgement->verdict == CRYO_VERDICT_NONE)
        return CRYO_EPISODE_UNCHANGED;
    if (!episode->is_open)
        *episode = (struct cryo_episode){
            .is_open = true, .opened_s = judgement->at_s, .last_verdict_s = judgement->at_s};

    const bool acts = cryo_respond(config, judgement).action.kind != CRYO_ACTION_WARN;
    if (episode->has_acted || (episode->was_announced[judgement->verdict] && !acts))
        return CRYO_EPISODE_UNCHANGED;
    episode->verdict = judgement->verdict;
    episode->was_announced[judgement->verdict] = true;
    episode->has_acted = acts;
    return CRYO_EPISODE_VERDICT;
}
