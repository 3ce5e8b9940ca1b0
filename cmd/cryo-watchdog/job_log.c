#include "job_log.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/await.h"
#include "judge/wording.h"
#include "util/fields.h"

/* slurmstepd waits a quarter of a second for the watchdog. */
static const double LAST_DEADLINE_S = 0.2;

enum {
    MAX_TRACE_BYTES = 64 << 20
};

static double elapsed_s(const struct cryo_job_log *job_log)
{
    return cryo_now_s() - job_log->started_s;
}

static void add_line(struct cryo_job_log *job_log, char *line, size_t size)
{
    cryo_make_printable(line);
    cryo_report_add_message(job_log->report, elapsed_s(job_log), line, strlen(line));
    job_log->is_unsaved = true;
    cryo_append(line, size, "\n");
    cryo_writer_add(&job_log->writer, CRYO_TAIL_STDERR, line);
    if (job_log->has_own_log)
        cryo_writer_add(&job_log->writer, CRYO_TAIL_LOG, line);
}

/* A requeue empties the job's log, and the reason with it. */
static void recall_requeue(struct cryo_job_log *job_log)
{
    const struct cryo_watchdog_args *args = job_log->writer.args;
    const json_t *verdicts = json_object_get(job_log->report, "verdicts");
    const json_t *last = json_array_get(verdicts, json_array_size(verdicts) - 1);
    const char *verdict = cryo_json_text(last, "verdict");
    char line[256] = "";

    if (!args->is_batch || !verdict || !cryo_equal(cryo_json_text(last, "action"), "requeue"))
        return;
    cryo_append(
        line, sizeof line,
        "cryo: this is run %u of the job, which was requeued as %.32s; its report has the evidence",
        args->config.restarts + 1, verdict);
    add_line(job_log, line, sizeof line);
}

static void place(struct cryo_job_log *job_log)
{
    struct cryo_earlier_report earlier = {0};

    if (!cryo_writer_place(&job_log->writer, &earlier))
        return;
    if (earlier.text && cryo_report_continue(job_log->report, earlier.text)) {
        if (!earlier.may_quote)
            cryo_report_withhold_quotes(job_log->report);
        recall_requeue(job_log);
    }
    free(earlier.text);
}

static void flush(struct cryo_job_log *job_log, bool ended)
{
    struct cryo_writer *writer = &job_log->writer;
    /* A job on fifty nodes should not leave fifty reports that say nothing. */
    const bool is_wanted = !writer->args->other_node[0] ||
                           json_array_size(json_object_get(job_log->report, "verdicts")) > 0;

    if (!writer->is_placed)
        place(job_log);

    char *text = job_log->is_unsaved && is_wanted
                     ? cryo_report_text(job_log->report, elapsed_s(job_log), ended)
                     : NULL;
    if (text && cryo_writer_save_report(writer, text))
        job_log->is_unsaved = false;
    free(text);
    if (writer->failure && !job_log->has_complained) {
        char line[PATH_MAX] = "";

        job_log->has_complained = true;
        cryo_append(line, sizeof line - 1, "cryo: cannot write %s.json: %s", writer->stem,
                    strerror(writer->failure));
        add_line(job_log, line, sizeof line);
    }
    cryo_writer_flush(writer);
}

void cryo_job_log_flush(struct cryo_job_log *job_log)
{
    flush(job_log, false);
}

void cryo_job_log_open(struct cryo_job_log *job_log, const struct cryo_watchdog_args *args,
                       bool has_files)
{
    *job_log = (struct cryo_job_log){
        .writer = {.args = args,
                   .was_removed = !has_files,
                   .deadline_s = CRYO_MAX(CRYO_MIN(args->config.interval_s, 5), 0.5)},
        .report = cryo_report_create(&args->config, args->type),
        .is_unsaved = true,
        .started_s = cryo_now_s()};
    cryo_report_describe(job_log->report, args);
    for (const char *line = args->messages; *line; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");

        cryo_report_add_message(job_log->report, 0, line, length);
        line += length;
    }
}

void cryo_job_log_close(struct cryo_job_log *job_log)
{
    job_log->writer.deadline_s = LAST_DEADLINE_S;
    cryo_timed_call_finish(&job_log->writer.for_files, LAST_DEADLINE_S / 4);
    job_log->is_unsaved = true;
    flush(job_log, true);
}

void cryo_job_log_say(struct cryo_job_log *job_log, const char *format, ...)
{
    char line[sizeof(struct cryo_line) + 128] = "cryo: ";
    const size_t used = strlen(line);
    va_list args;

    va_start(args, format);
    vsnprintf(line + used, sizeof line - used - 1, format, args);
    va_end(args);
    add_line(job_log, line, sizeof line);
    flush(job_log, false);
}

void cryo_job_log_keep_own_log(struct cryo_job_log *job_log)
{
    const json_t *messages = json_object_get(job_log->report, "messages");

    for (size_t i = 0; !job_log->has_own_log && i < json_array_size(messages); i++) {
        const char *text = cryo_json_text(json_array_get(messages, i), "text");

        cryo_writer_add(&job_log->writer, CRYO_TAIL_LOG, text ? text : "");
        cryo_writer_add(&job_log->writer, CRYO_TAIL_LOG, "\n");
    }
    job_log->has_own_log = true;
}

void cryo_job_log_trace(struct cryo_job_log *job_log, char *line)
{
    if (line && job_log->traced_bytes < MAX_TRACE_BYTES) {
        cryo_writer_add(&job_log->writer, CRYO_TAIL_TRACE, line);
        job_log->traced_bytes += strlen(line);
        if (job_log->traced_bytes >= MAX_TRACE_BYTES)
            cryo_job_log_say(job_log, "the trace has reached %d MB, and ends here",
                             MAX_TRACE_BYTES >> 20);
    }
    free(line);
}
