/* A job's samples on disk: a line of JSON for the terms, then one for each sample. */
#ifndef CRYO_JUDGE_TRACE_H
#define CRYO_JUDGE_TRACE_H

#include <stdio.h>

#include "judge/judge_config.h"
#include "judge/sample.h"

/* Each returns a line, with its newline, that the caller frees; or NULL. */
char *cryo_trace_head(const struct cryo_judge_config *config);
char *cryo_trace_line(const struct cryo_sample *sample);

enum cryo_trace_item {
    CRYO_TRACE_ERROR, /* the error starts with "line N" */
    CRYO_TRACE_END,
    CRYO_TRACE_HEAD, /* a run begins: a requeued job, or another step, adds one */
    CRYO_TRACE_SAMPLE,
};

/* Start with {.file = ...}. */
struct cryo_trace_reader {
    FILE *file;
    size_t line;
    bool has_head;
    bool is_cut_short; /* the last line was not finished, as when a job is killed */
    struct cryo_judge_config config;
    struct cryo_sample sample;
};

enum cryo_trace_item cryo_trace_next(struct cryo_trace_reader *reader, struct cryo_error *error);

#endif
