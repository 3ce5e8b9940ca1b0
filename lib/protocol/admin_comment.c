/* Writes and reads the tag in AdminComment. Unknown fields are skipped, so more can be added. */
#include "protocol/admin_comment.h"

#include "util/text.h"

#define OPENING "[cryo"
#define APP " app="
#define CACHE_RESERVED "cache=reserved"

void cryo_admin_comment_write(char *text, size_t size, const char *record,
                              const struct cryo_comment_tag *tag)
{
    const int app_length = (int)strcspn(tag->app, " []");

    cryo_copy(text, size - CRYO_COMMENT_TAG_SIZE, record);
    /* The record quotes users' text, which must not pass for a tag. */
    for (char *at = text; (at = strstr(at, OPENING));)
        *at = '(';
    cryo_append(text, size, " " OPENING "%s%.*s%s]", app_length ? APP : "", app_length, tag->app,
                tag->cache_reserved ? " " CACHE_RESERVED : "");
}

bool cryo_admin_comment_read(const char *comment, struct cryo_comment_tag *tag)
{
    char fields[256] = "";
    bool found = false;

    for (const char *at = comment; at && (at = strstr(at, OPENING));) {
        at += strlen(OPENING);

        const size_t length = strcspn(at, "[]");
        if (at[length] == ']' && (length == 0 || *at == ' ')) {
            cryo_copy(fields, CRYO_MIN(sizeof fields, length + 1), at);
            found = true;
        }
    }

    const char *app = strstr(fields, APP);
    app = app ? app + strlen(APP) : "";
    cryo_copy(tag->app, CRYO_MIN(sizeof tag->app, strcspn(app, " ") + 1), app);
    tag->cache_reserved = cryo_is_word_of(fields, CACHE_RESERVED);
    return found;
}
