/* Shows text from the job's files only where every reader could have read the file itself. */
#ifndef CRYO_WATCHDOG_QUOTE_H
#define CRYO_WATCHDOG_QUOTE_H

#include "sample/files.h"
#include "writer.h"

/* Where a text may be shown. Each takes in those before it. */
enum cryo_scope {
    CRYO_SCOPE_NONE,
    CRYO_SCOPE_FILES,    /* the report and the trace */
    CRYO_SCOPE_MESSAGES, /* lines, which go to the job's stderr too */
    CRYO_SCOPE_PUBLIC,   /* wherever the readers are unknown, as with the notify command */
};

/* Start it zeroed. */
struct cryo_quote {
    char text[CRYO_PHRASE_SIZE];
    char shown_path[CRYO_PHRASE_SIZE]; /* the source's, for when the text is withheld */
    struct cryo_text_source source;
    enum cryo_scope scope;
    bool is_checked;
    struct cryo_timed_call timed_call;
};

/* Its scope is none until it has been checked. */
void cryo_quote_set(struct cryo_quote *quote, const char *text,
                    const struct cryo_text_source *source);

/* After one check has ended in time, others can only narrow the scope. */
void cryo_quote_check(struct cryo_quote *quote, const struct cryo_writer *writer);

/* Follows the last real log line, and tells sample if that, or leave to show it, has changed. */
void cryo_quote_last_line(struct cryo_quote *quote, const struct cryo_files *files,
                          const struct cryo_writer *writer, struct cryo_sample *sample);

/* Makes it sample's last line if it may be shown in that scope, and else names its file. */
void cryo_quote_put(const struct cryo_quote *quote, enum cryo_scope scope,
                    struct cryo_sample *sample);

#endif
