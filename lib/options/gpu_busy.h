/* What to do when a stranger is on the job's GPU: --cryo-gpu-busy, and its site default. */
#ifndef CRYO_OPTIONS_GPU_BUSY_H
#define CRYO_OPTIONS_GPU_BUSY_H

#include "util/units.h"

#define CRYO_GUARD_FORMS "warn, fail, wait, or wait:DURATION, such as wait:30m"

enum cryo_guard_kind {
    CRYO_GUARD_UNSET,
    CRYO_GUARD_WARN,
    CRYO_GUARD_WAIT,
    CRYO_GUARD_FAIL,
};

struct cryo_guard {
    enum cryo_guard_kind kind;
    double wait_s; /* or 0 for no limit */
};

/* Leaves guard alone if text is not valid. */
bool cryo_parse_guard(const char *text, struct cryo_guard *guard);
struct cryo_shown cryo_show_guard(struct cryo_guard guard);

#endif
