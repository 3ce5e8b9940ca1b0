/* Starting and stopping cryo-watchdog. */
#ifndef CRYO_SPANK_WATCHDOG_H
#define CRYO_SPANK_WATCHDOG_H

#include <limits.h>

#include "launch.h"

struct cryo_watchdog {
    bool wanted;
    pid_t pid;   /* 0 unless it is running */
    int channel; /* closing it tells the watchdog to finish */
    struct cryo_launch launch;
    char program[PATH_MAX];
    char lock_path[PATH_MAX];
    bool uses_lock;
    int lock_reference; /* open if uses_lock */
};

/* From init_post_opt: decides whether this step has one. */
void cryo_watchdog_prepare(spank_t spank, struct cryo_step *step, struct cryo_watchdog *watchdog);

/* From task_post_fork, when the step's stderr and cgroups exist. A failure is only logged. */
void cryo_watchdog_start(spank_t spank, const struct cryo_step *step,
                         struct cryo_watchdog *watchdog);

/* Gives it a moment to finish its report, and then abandons it. */
void cryo_watchdog_stop(const struct cryo_step *step, struct cryo_watchdog *watchdog);

#endif
