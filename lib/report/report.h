/* Builds the job's report, cryo-JOBID.json, in memory. docs/report.md gives its format. */
#ifndef CRYO_REPORT_REPORT_H
#define CRYO_REPORT_REPORT_H

#include <time.h>

#include "judge/message.h"
#include "protocol/watchdog_args.h"
#include "report/usage.h"

enum {
    CRYO_REPORT_FORMAT = 1,
    CRYO_MAX_REPORT_BYTES = 8 << 20,
};

/* The caller drops the reference. Every text that goes into a report must be printable. */
json_t *cryo_report_create(const struct cryo_judge_config *config, const char *type,
                           const char *host, time_t started);

/* Adds the job's name, and what it asked for and was given. */
void cryo_report_describe(json_t *report, const struct cryo_watchdog_args *args);
void cryo_report_set_usage(json_t *report, const struct cryo_usage *usage, double tail_s);

/* status is as from wait(). */
void cryo_report_set_exit(json_t *report, int status);

/* Records the verdict that holds now. Returns whether it has changed. */
bool cryo_report_set_verdict(json_t *report, enum cryo_verdict verdict);

/* Copies in an earlier report's messages and verdicts. Returns false if it is another job's. */
bool cryo_report_continue(json_t *report, const char *earlier_text);

/* Removes every quoted log line from the messages and verdicts. */
void cryo_report_withhold_quotes(json_t *report);

/* Sets KEY to null and KEY_withheld to `where`. If `where` is empty, it removes KEY_withheld. */
void cryo_report_withhold(json_t *object, const char *key, const char *where);

void cryo_report_add_message(json_t *report, double at_s, const struct cryo_message *message);

/* Steals the reference to stacks, which may be NULL. Returns the new entry (borrowed), or NULL. */
json_t *cryo_report_add_verdict(json_t *report, const struct cryo_judge_config *config,
                                const struct cryo_judgement *judgement, json_t *stacks);

/* The file's content, which the caller frees, or NULL. */
char *cryo_report_text(json_t *report, double at_s, bool ended);

#endif
