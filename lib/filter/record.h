/* A decision in words, for AdminComment, --cryo-explain and cryoctl. */
#ifndef CRYO_FILTER_RECORD_H
#define CRYO_FILTER_RECORD_H

#include "filter/decide.h"

struct cryo_record_line {
    const char *name;
    char asked[128];
    char given[128];
    const char *why; /* empty unless the two differ */
};

void cryo_record_line(const struct cryo_request *asked, const struct cryo_decision *decision,
                      enum cryo_aspect aspect, struct cryo_record_line *line);

enum {
    CRYO_RECORD_SIZE = 1280
};

/* One of these stands where an application's name would, if the job is not ours. */
#define CRYO_LEFT_TO_SLURM "left to Slurm"
#define CRYO_OTHER_JOB "this job"

/* One printable line that starts with "cryo: ". Returns whether it names a change or a refusal. */
bool cryo_record(const struct cryo_request *asked, const struct cryo_decision *decision,
                 char text[CRYO_RECORD_SIZE]);

#endif
