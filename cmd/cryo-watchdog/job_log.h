/* The watchdog's words: on the job's stderr, in its report, and if need be in a log of their own.
 */
#ifndef CRYO_WATCHDOG_JOB_LOG_H
#define CRYO_WATCHDOG_JOB_LOG_H

#include "report/report.h"
#include "writer.h"

struct cryo_job_log {
    struct cryo_writer writer;
    json_t *report;
    bool is_unsaved; /* set it after changing the report */
    double started_s;
    bool has_own_log;
    bool has_complained;
    size_t traced_bytes;
};

/* With has_files, a flush writes the report: beside the stderr file, or else in the job's working
 * directory. */
void cryo_job_log_open(struct cryo_job_log *job_log, const struct cryo_watchdog_args *args,
                       bool has_files);
void cryo_job_log_close(struct cryo_job_log *job_log);

/* One line, after "cryo: ". */
void cryo_job_log_say(struct cryo_job_log *job_log, const char *format, ...) CRYO_PRINTF(2, 3);

/* For when the job overwrites its stderr file: all lines, earlier ones too, go to cryo-JOBID.log.
 */
void cryo_job_log_keep_own_log(struct cryo_job_log *job_log);

/* Takes over line, which may be NULL. */
void cryo_job_log_trace(struct cryo_job_log *job_log, char *line);

/* Writes whatever is still unwritten. */
void cryo_job_log_flush(struct cryo_job_log *job_log);

#endif
