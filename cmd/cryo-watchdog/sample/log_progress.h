/* Decides whether log text is progress. Heartbeats, repeats and our own messages are not. */
#ifndef CRYO_WATCHDOG_SAMPLE_LOG_PROGRESS_H
#define CRYO_WATCHDOG_SAMPLE_LOG_PROGRESS_H

#include "util/base.h"

/* One for the whole job, so that a line copied to a second file is a repeat. Start it zeroed. */
struct cryo_log_progress {
    const char *heartbeats; /* more phrases that mark a heartbeat, one on each line; or NULL */
    uint64_t seen[1024];    /* hashes of recent lines */
    uint64_t heading;       /* the hash of the last new line that was not redrawn */
    char last_line[200];    /* the last new one, printable */
    bool is_last_mixed;     /* that line's start may have come from another file */
};

/* One for each file: the line that is still being written. Start it zeroed. */
struct cryo_partial_line {
    char text[256]; /* its first bytes */
    size_t length;
    bool is_redrawn;    /* it follows a carriage return */
    bool is_fragment;   /* its start was skipped */
    bool is_mixed;      /* its start may have come from another file */
    uint64_t tail_hash; /* of the bytes that do not fit in text */
};

/* Takes the next bytes of a file. Returns whether any of them are progress. */
bool cryo_log_progress_feed(struct cryo_log_progress *log_progress, struct cryo_partial_line *line,
                            const char *bytes, size_t length);

#endif
