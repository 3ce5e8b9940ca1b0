/* Runs the site's notify command with a verdict, as JSON, on its standard input. */
#ifndef CRYO_WATCHDOG_NOTIFY_H
#define CRYO_WATCHDOG_NOTIFY_H

#include "util/child.h"
#include "voice.h"

/* Start it zeroed, but for voice. */
struct cryo_notifier {
    struct cryo_voice *voice;
    struct cryo_child command;
    bool has_said_failure;
};

/* verdict is the report's entry, and message the line that was said of it. */
void cryo_notifier_send(struct cryo_notifier *notifier, json_t *verdict, const char *message);

/* Waits that long for a command that is running, and ends one that is past its deadline. */
void cryo_notifier_tend(struct cryo_notifier *notifier, double seconds);

#endif
