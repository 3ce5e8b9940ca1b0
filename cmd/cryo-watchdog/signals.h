/*
 * Sends a signal to a job's programs. `scancel --signal` misses those of the batch step, and with
 * --full it also kills the script that is waiting for them.
 */
#ifndef CRYO_WATCHDOG_SIGNALS_H
#define CRYO_WATCHDOG_SIGNALS_H

#include "sample/processes.h"

/* Returns how many processes got it. */
unsigned cryo_signal_job(const struct cryo_processes *processes, int signal);

#endif
