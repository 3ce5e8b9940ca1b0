/* Calls that can hang, as any on a dead mount does, made on a thread that can be left behind. */
#ifndef CRYO_UTIL_ERRAND_H
#define CRYO_UTIL_ERRAND_H

#include "util/base.h"

/* Start it zeroed. While one of its calls hangs, it makes no other. */
struct cryo_errand {
    struct cryo_errand_call *stuck;
};

/*
 * Runs work on a copy of the size bytes at argument, and copies them back if it ends in time.
 * The argument must hold all that work needs, and point to nothing that the caller may free.
 */
bool cryo_errand_run(struct cryo_errand *errand, void (*work)(void *), void *argument, size_t size,
                     double deadline_s);

/* A call that ends late is forgotten here, and its result is dropped. */
bool cryo_errand_is_stuck(struct cryo_errand *errand);

/* Waits that long for a call that was left behind. */
void cryo_errand_finish(const struct cryo_errand *errand, double seconds);

/* The calls of all errands that have not returned. */
unsigned cryo_errands_running(void);

#endif
