/* The job's report, cryo-JOBID.json, in memory. docs/report.md gives its format. */
#ifndef CRYO_REPORT_REPORT_H
#define CRYO_REPORT_REPORT_H

#include "judge/episode.h"
#include "protocol/watchdog_args.h"
#include "report/usage.h"

enum {
    CRYO_REPORT_FORMAT = 1,
    CRYO_MAX_REPORT_BYTES = 8 << 20,
};

/* The caller drops the reference. */
json_t *cryo_report_create(const struct cryo_judge_config *config, const char *type);

/* Adds the job's name, and what it asked for and was given. */
void cryo_report_describe(json_t *report, const struct cryo_watchdog_args *args);
void cryo_report_set_usage(json_t *report, const struct cryo_usage *usage, double tail_s);

/* status is as from wait. */
void cryo_report_set_exit(json_t *report, int status);

/* The verdict that holds now. Returns whether that is a change. */
bool cryo_report_set_verdict(json_t *report, enum cryo_verdict verdict);

/* Takes over the lists of an earlier report, if it is this job's. Returns whether it was. */
bool cryo_report_continue(json_t *report, const char *earlier_text);

/* Takes the log lines out of its messages and verdicts. */
void cryo_report_withhold_quotes(json_t *report);

/* In object, makes key null, and gives `where` as KEY_withheld. An empty `where` removes that. */
void cryo_report_withhold(json_t *object, const char *key, const char *where);

/* Texts must be printable. */
void cryo_report_set_type(json_t *report, const char *type);
void cryo_report_add_message(json_t *report, double at_s, const char *text, size_t length);

/* Takes over stacks, which may be NULL. Returns the entry, which the report owns, or NULL. */
json_t *cryo_report_add_verdict(json_t *report, const struct cryo_judge_config *config,
                                const struct cryo_judgement *judgement, json_t *stacks);

/* The file's content, which the caller frees, or NULL. */
char *cryo_report_text(json_t *report, double at_s, bool ended);

#endif
