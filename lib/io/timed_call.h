/* Calls that can hang, as any on a dead mount does, made on a thread that can be left behind. */
#ifndef CRYO_IO_TIMED_CALL_H
#define CRYO_IO_TIMED_CALL_H

#include "util/base.h"

/* Start it zeroed. While one of its calls hangs, it makes no other. */
struct cryo_timed_call {
    struct cryo_call_thread *stuck;
};

/*
 * Runs work on a copy of the size bytes at argument, and copies them back if it ends in time.
 * The argument must hold all that work needs, and point to nothing that the caller may free.
 */
bool cryo_timed_call_run(struct cryo_timed_call *timed_call, void (*work)(void *), void *argument,
                         size_t size, double deadline_s);

/* A call that ends late is forgotten here, and its result is dropped. */
bool cryo_timed_call_is_stuck(struct cryo_timed_call *timed_call);

/* Waits that long for a call that was left behind. */
void cryo_timed_call_finish(const struct cryo_timed_call *timed_call, double seconds);

/* The calls of all errands that have not returned. */
unsigned cryo_timed_calls_running(void);

#endif
