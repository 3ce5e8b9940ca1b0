/* Runs the site's notify command with a verdict, as JSON, on its standard input. */
#ifndef CRYO_WATCHDOG_NOTIFY_H
#define CRYO_WATCHDOG_NOTIFY_H

#include "io/child.h"
#include "job_log.h"
#include "quote.h"

/* Start it zeroed, but for the first three members. */
struct cryo_notifier {
    struct cryo_job_log *job_log;
    const struct cryo_quote *last_line;
    const struct cryo_quote *type;
    struct cryo_child command;
    bool has_said_failure;
};

/* verdict is the report's entry, and message its line, in words that anyone may read. */
void cryo_notifier_send(struct cryo_notifier *notifier, const json_t *verdict, const char *message);

/* Waits that long for a command that is running, and ends one that is past its deadline. */
void cryo_notifier_tend(struct cryo_notifier *notifier, double seconds);

#endif
