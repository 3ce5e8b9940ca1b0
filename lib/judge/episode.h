/* Decides when a judgement is news, and what may be done about it. */
#ifndef CRYO_JUDGE_EPISODE_H
#define CRYO_JUDGE_EPISODE_H

#include "judge/judge.h"

/* Why the action that was set is not the one that is taken. */
enum cryo_excuse {
    CRYO_EXCUSE_NONE,
    CRYO_EXCUSE_NOT_STUCK,
    CRYO_EXCUSE_DOUBT,
    CRYO_EXCUSE_MAY_WAIT,
    CRYO_EXCUSE_AUDIT,
    CRYO_EXCUSE_NO_REQUEUE, /* the application cannot survive one, so it is cancelled */
    CRYO_EXCUSE_REQUEUED_ENOUGH,
};

struct cryo_response {
    struct cryo_action action;
    enum cryo_excuse excuse;
};

struct cryo_response cryo_respond(const struct cryo_judge_config *config,
                                  const struct cryo_judgement *judgement);

enum cryo_news {
    CRYO_NEWS_NONE,
    CRYO_NEWS_VERDICT,
    CRYO_NEWS_OVER,
};

/* Start it zeroed. After CRYO_NEWS_OVER, verdict and opened_s describe what has ended. */
struct cryo_episode {
    bool is_open;
    enum cryo_verdict verdict; /* the last that was told */
    uint32_t told;             /* a bit for each verdict */
    bool has_acted;
    double opened_s;
    double held_s; /* when a verdict last held */
};

/* Each verdict is told once in an episode, and again only if it then brings the action. */
enum cryo_news cryo_episode_update(struct cryo_episode *episode,
                                   const struct cryo_judge_config *config,
                                   const struct cryo_judgement *judgement);

#endif
