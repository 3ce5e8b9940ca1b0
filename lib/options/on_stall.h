/* What to do about a certain verdict: the value of --cryo-on-stall, and of its site default. */
#ifndef CRYO_OPTIONS_ON_STALL_H
#define CRYO_OPTIONS_ON_STALL_H

#include "util/units.h"

#define CRYO_ACTION_FORMS "warn, cancel, requeue or signal:NAME, such as signal:USR1"

enum cryo_action_kind {
    CRYO_ACTION_UNSET,
    CRYO_ACTION_WARN,
    CRYO_ACTION_CANCEL,
    CRYO_ACTION_REQUEUE,
    CRYO_ACTION_SIGNAL,
};

struct cryo_action {
    enum cryo_action_kind kind;
    int signal;
};

/* Leaves action alone if text is not valid. */
bool cryo_parse_action(const char *text, struct cryo_action *action);
struct cryo_shown cryo_show_action(struct cryo_action action);

/* Without "SIG". A signal that has no name is shown as its number. */
struct cryo_shown cryo_show_signal(int signal);

#endif
