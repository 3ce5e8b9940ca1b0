/* Shows text from a job's file (a quote) only to readers who could have read that file. */
#ifndef CRYO_WATCHDOG_QUOTE_H
#define CRYO_WATCHDOG_QUOTE_H

#include "sample/files.h"
#include "writer.h"

/* Where a quote may be shown. Each level includes those before it. */
enum cryo_visibility {
    CRYO_VISIBLE_NOWHERE,
    CRYO_VISIBLE_IN_REPORT,   /* the report and the trace */
    CRYO_VISIBLE_IN_MESSAGES, /* our messages, which also go to the job's stderr */
    CRYO_VISIBLE_ANYWHERE,    /* wherever the readers are unknown, as with the notify command */
};

/* Start it zeroed. */
struct cryo_quote {
    char text[CRYO_PHRASE_SIZE];
    char shown_path[CRYO_PHRASE_SIZE]; /* the source file's, shown in place of private text */
    struct cryo_text_source source;
    enum cryo_visibility visibility;
    bool is_checked;
    struct cryo_timed_call timed_call;
};

/* The new text is visible nowhere until it has been checked. */
void cryo_quote_set(struct cryo_quote *quote, const char *text,
                    const struct cryo_text_source *source);

/* Works out the visibility. After the first check, later ones can only lower it. */
void cryo_quote_check(struct cryo_quote *quote, const struct cryo_writer *writer);

/* Tracks the last real log line, and puts it in sample if it or its visibility has changed. */
void cryo_quote_last_line(struct cryo_quote *quote, const struct cryo_files *files,
                          const struct cryo_writer *writer, struct cryo_sample *sample);

/* Sets sample's last_line if the quote is that visible, and otherwise its last_line_withheld. */
void cryo_quote_put(const struct cryo_quote *quote, enum cryo_visibility visibility,
                    struct cryo_sample *sample);

#endif
