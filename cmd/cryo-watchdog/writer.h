/* Writes the watchdog's files and the job's stderr, none of which may hold it on a dead mount. */
#ifndef CRYO_WATCHDOG_WRITER_H
#define CRYO_WATCHDOG_WRITER_H

#include <sys/stat.h>

#include "io/timed_call.h"
#include "protocol/watchdog_args.h"
#include "sample/permissions.h"

/* The job's stderr. Descriptor 2 is /dev/null, so that starting a helper never flushes a file. */
enum {
    CRYO_STDERR_FD = 6
};

enum cryo_tail {
    CRYO_TAIL_STDERR,
    CRYO_TAIL_LOG,
    CRYO_TAIL_TRACE,
    CRYO_TAIL_COUNT,
};

/* Start it zeroed, but for the first two members. */
struct cryo_writer {
    const struct cryo_watchdog_args *args;
    double deadline_s; /* of each call */

    bool is_placed;
    char stem[PATH_MAX];                 /* the report's path, less ".json" */
    struct cryo_permissions permissions; /* for new files */
    struct cryo_acl files_acl; /* what those come to there; no file that it writes allows more */
    struct stat stderr_status;
    bool has_report;
    bool was_removed;  /* by someone else, so nothing more is written there */
    int failure;       /* errno, from the last report that could not be written */
    size_t said_bytes; /* on stderr, since the caller last cleared this */
    char *waiting[CRYO_TAIL_COUNT];
    struct cryo_timed_call for_stderr;
    struct cryo_timed_call for_files;
};

/* What an earlier run or step left in the report's place. */
struct cryo_earlier_report {
    char *text;     /* or NULL; the caller frees it */
    bool may_quote; /* all who will read the new report could read this one */
};

/* Chooses the directory, and fills in earlier if that is done in time. */
bool cryo_writer_place(struct cryo_writer *writer, struct cryo_earlier_report *earlier);

/* The readers of an outlet's files, from copies of its members. It can hang on a dead mount. */
void cryo_writer_readers(const char *stem, const struct cryo_acl *files_acl,
                         struct cryo_readers *readers);

/* Returns false if it must be tried again later. */
bool cryo_writer_save_report(struct cryo_writer *writer, const char *text);

/* Queues text, within a limit, for the next flush. */
void cryo_writer_add(struct cryo_writer *writer, enum cryo_tail tail, const char *text);
void cryo_writer_flush(struct cryo_writer *writer);

#endif
