/* The trace format: one line of JSON for the judge's settings, then one for each sample. */
#ifndef CRYO_JUDGE_TRACE_H
#define CRYO_JUDGE_TRACE_H

#include "judge/judge_config.h"
#include "judge/sample.h"

/* Each returns a line, with its newline, that the caller frees; or NULL. */
char *cryo_trace_head(const struct cryo_judge_config *config);
char *cryo_trace_line(const struct cryo_sample *sample);

enum cryo_trace_item {
    CRYO_TRACE_ERROR, /* the error starts with "line N" */
    CRYO_TRACE_BLANK,
    CRYO_TRACE_UNFINISHED, /* a last line that was cut short, as when a job is killed */
    CRYO_TRACE_HEAD,       /* the start of a run: a requeued job or another step adds one */
    CRYO_TRACE_SAMPLE,
};

/* Start it zeroed. It holds the latest head and the latest sample. */
struct cryo_trace_parser {
    size_t line;
    bool has_head;
    struct cryo_judge_config config;
    struct cryo_sample sample;
};

/* Parses the next line. hit_eof says that the file ended before the line's newline. */
enum cryo_trace_item cryo_trace_parse(struct cryo_trace_parser *parser, const char *line,
                                      bool hit_eof, struct cryo_error *error);

#endif
