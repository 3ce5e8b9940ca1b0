/* The watchdog's round: sample, judge, speak and act. */
#ifndef CRYO_WATCHDOG_WATCH_H
#define CRYO_WATCHDOG_WATCH_H

#include "action.h"
#include "guard.h"
#include "jobtype.h"
#include "notify.h"
#include "sample/gpus.h"
#include "stacks.h"
#include "usage_log.h"

struct cryo_watch {
    const struct cryo_watchdog_args *args;
    struct cryo_job_log job_log;
    struct cryo_sampler sampler;
    struct cryo_gpus gpus;
    struct cryo_usage_log meter;
    struct cryo_gpu_guard guard;
    struct cryo_jobtype type;
    struct cryo_quote last_line;
    struct cryo_stacks stacks;
    struct cryo_judge judge;
    struct cryo_episode episode;
    struct cryo_notifier notifier;
    struct cryo_actor actor;
    bool has_said_log_failure;
    bool has_said_crowd;
    bool was_held; /* by the guard, since the last sample */
};

/* Steps that no batch step covers take turns to watch the job. */
enum cryo_turn {
    CRYO_TURN_FIRST,
    CRYO_TURN_WAITING, /* it only guards its step's GPUs, and writes no file */
    CRYO_TURN_LATER,
};

/* watch must be zeroed, and must not move afterwards. */
void cryo_watch_open(struct cryo_watch *watch, const struct cryo_watchdog_args *args,
                     enum cryo_turn turn);

/* Checks the step's GPUs for strangers, and lets its tasks start or fails them. */
void cryo_watch_launch(struct cryo_watch *watch);
void cryo_watch_round(struct cryo_watch *watch);

/* Kills the helpers and finishes the report. Returns how many helpers would not die. */
unsigned cryo_watch_close(struct cryo_watch *watch);

#endif
