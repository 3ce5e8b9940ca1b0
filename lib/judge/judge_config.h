/* The terms on which a job is judged: all that a replay needs besides the samples. */
#ifndef CRYO_JUDGE_JUDGE_CONFIG_H
#define CRYO_JUDGE_JUDGE_CONFIG_H

#include "config/settings.h"
#include "util/fields.h"

struct cryo_judge_config {
    uint32_t job_id;
    char target[32]; /* the job as scancel should name it */
    char app[CRYO_NAME_SIZE];
    char partition[CRYO_NAME_SIZE];
    double window_s; /* or CRYO_STALL_OFF */
    double interval_s;
    struct cryo_thresholds thresholds;
    struct cryo_action action;
    bool action_was_asked; /* by the job, and not by the site */
    bool may_wait;
    char restarts_from[CRYO_NAME_SIZE];
    uint32_t restarts;
    uint32_t requeue_limit;
    bool audit;
    bool spans_nodes;
    bool uses_daemon;
};

/* Sets what the site decides, and what the job's options change of that. */
void cryo_judge_config_choose(struct cryo_judge_config *config, const struct cryo_rules *rules,
                              const struct cryo_options *options);

/* How often to sample, so that a verdict comes well within half a window. */
double cryo_interval_for(double window_s);

json_t *cryo_judge_config_write(const struct cryo_judge_config *config);

/* Returns the name of a key that is wrong or missing, or NULL. */
const char *cryo_judge_config_read(const json_t *object, struct cryo_judge_config *config);

#endif
