/* Flat structs to JSON objects and back, from a table of their members. */
#ifndef CRYO_UTIL_FIELDS_H
#define CRYO_UTIL_FIELDS_H

#include <jansson.h>

#include "util/base.h"

enum cryo_field_kind {
    CRYO_FIELD_FLAG,   /* bool */
    CRYO_FIELD_COUNT,  /* uint32_t, or a pid or enum, which are never negative */
    CRYO_FIELD_TOTAL,  /* uint64_t */
    CRYO_FIELD_NUMBER, /* double */
    CRYO_FIELD_TEXT,   /* char[], made printable */
    CRYO_FIELD_BYTES,  /* char[], kept exactly: a path need not be the UTF-8 that JSON demands */
    CRYO_FIELD_STRING, /* const char *; once read, it points into the JSON object */
};

struct cryo_field {
    const char *name;
    enum cryo_field_kind kind;
    size_t offset;
    size_t size;
};

/* The key is spelt out, so that renaming a member cannot change a stored format. */
#define CRYO_FIELD(key, type, member, kind)                                                        \
    {                                                                                              \
        key, CRYO_FIELD_##kind, offsetof(struct type, member), sizeof(((struct type *)0)->member)  \
    }

/*
 * Tables end with an entry whose name is NULL. The first leaves out members that are zero or empty,
 * and the second writes them too. Each returns NULL when out of memory.
 */
json_t *cryo_fields_write(const struct cryo_field *fields, const void *item);
json_t *cryo_fields_write_all(const struct cryo_field *fields, const void *item);

/* Sets the members that object has. Returns the name of one whose value is wrong, or NULL. */
const char *cryo_fields_read(const struct cryo_field *fields, const json_t *object, void *item);

/* A member that is a string, or NULL. object may be NULL. */
static inline const char *cryo_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* As json_dumps, with a final newline. */
char *cryo_json_with_newline(const json_t *value, size_t flags);

/* To a hundredth, and as an integer if it is whole. */
json_t *cryo_json_rounded(double value);
json_t *cryo_json_count_or_null(uint64_t count);
json_t *cryo_json_text_or_null(const char *text);

#endif
