/* The clock, and waiting with a deadline, in a way that the end of the step can cut short. */
#ifndef CRYO_IO_AWAIT_H
#define CRYO_IO_AWAIT_H

#include <stdbool.h>

/* Seconds on a clock that never jumps. */
double cryo_now_s(void);

/* From now on every wait ends as soon as fd is readable. -1 undoes that. */
void cryo_await_until_readable(int fd);

/* Whether fd became readable in time. With an fd of -1 it only sleeps. */
bool cryo_await(int fd, double seconds);

bool cryo_await_is_cut_short(void);

#endif
