/* The watchdog's words: on the job's stderr, in its report, and if need be in a log of their own.
 */
#ifndef CRYO_WATCHDOG_VOICE_H
#define CRYO_WATCHDOG_VOICE_H

#include "outlet.h"
#include "watch/report.h"

struct cryo_voice {
    struct cryo_outlet outlet;
    json_t *report;
    bool is_unsaved; /* set it after changing the report */
    double started_s;
    bool has_own_log;
    bool has_complained;
    size_t traced_bytes;
};

/* With has_files, a flush writes the report: beside the stderr file, or else in the job's working
 * directory. */
void cryo_voice_open(struct cryo_voice *voice, const struct cryo_brief *brief, bool has_files);
void cryo_voice_close(struct cryo_voice *voice);

/* One line, after "cryo: ". */
void cryo_voice_say(struct cryo_voice *voice, const char *format, ...) CRYO_PRINTF(2, 3);

/* For when the job overwrites its stderr file: all lines, earlier ones too, go to cryo-JOBID.log.
 */
void cryo_voice_keep_own_log(struct cryo_voice *voice);

/* Takes over line, which may be NULL. */
void cryo_voice_trace(struct cryo_voice *voice, char *line);

/* Writes whatever is still unwritten. */
void cryo_voice_flush(struct cryo_voice *voice);

#endif
