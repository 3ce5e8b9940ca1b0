/* The watchdog's main loop: sample the job, judge it, print the verdict and act on it. */
#ifndef CRYO_WATCHDOG_WATCH_H
#define CRYO_WATCHDOG_WATCH_H

#include "protocol/watchdog_args.h"

/* Runs until the step ends. Returns how many helper processes could not be killed. */
unsigned cryo_watch_step(const struct cryo_watchdog_args *args);

#endif
