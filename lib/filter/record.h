/* The record: a decision as one line of prose, for AdminComment, the job's log and cryoctl. */
#ifndef CRYO_FILTER_RECORD_H
#define CRYO_FILTER_RECORD_H

#include "filter/decide.h"
#include "protocol/admin_comment.h"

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

/* Writes a printable line starting with "cryo: ". Returns whether it names a change or refusal. */
bool cryo_record(const struct cryo_request *asked, const struct cryo_decision *decision,
                 char text[CRYO_RECORD_SIZE]);

/* The tag that follows the record in AdminComment. */
struct cryo_comment_tag cryo_record_tag(const struct cryo_decision *decision);

#endif
