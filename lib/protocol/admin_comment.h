/*
 * Our part of a job's AdminComment: the record, which is prose for people, and then a tag for
 * programs, such as "[cryo app=relion cache=reserved]". Nothing else writes or reads the tag.
 */
#ifndef CRYO_PROTOCOL_ADMIN_COMMENT_H
#define CRYO_PROTOCOL_ADMIN_COMMENT_H

#include "util/base.h"

enum {
    CRYO_COMMENT_TAG_SIZE = CRYO_NAME_SIZE + 32
};

struct cryo_comment_tag {
    char app[CRYO_NAME_SIZE]; /* empty unless the job is cryo-EM */
    bool cache_reserved;      /* the job's memory includes its RAM cache */
};

/* size must exceed CRYO_COMMENT_TAG_SIZE. The record is cut if need be, but never the tag. */
void cryo_admin_comment_write(char *text, size_t size, const char *record,
                              const struct cryo_comment_tag *tag);

/* Reads the last tag in comment, which may be NULL. With none, zeroes tag and returns false. */
bool cryo_admin_comment_read(const char *comment, struct cryo_comment_tag *tag);

#endif
