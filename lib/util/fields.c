/* Writes and reads each kind of field. */
#include "util/fields.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/text.h"

static json_t *write_text(const char *text, size_t size, bool is_exact)
{
    static const char digits[] = "0123456789abcdef";
    char *copy = calloc(size, 3);
    size_t used = 0;

    for (; copy && *text; text++) {
        const unsigned char byte = (unsigned char)*text;

        if (is_exact && (byte < ' ' || byte > '~' || byte == '%')) {
            copy[used++] = '%';
            copy[used++] = digits[byte >> 4];
            copy[used++] = digits[byte & 15];
        } else {
            copy[used++] = *text;
        }
    }
    if (copy)
        cryo_make_printable(copy);
    json_t *value = json_string(copy);
    free(copy);
    return value;
}

static void read_bytes(const char *text, char *bytes, size_t size)
{
    size_t used = 0;

    for (; *text && used + 1 < size; text++) {
        bytes[used++] = *text;
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            bytes[used - 1] = (char)strtoul((const char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
    }
    bytes[used] = '\0';
}

static json_t *write_field(const struct cryo_field *field, const void *member)
{
    switch (field->kind) {
    case CRYO_FIELD_FLAG:
        return json_boolean(*(const bool *)member);
    case CRYO_FIELD_COUNT:
        return json_integer(*(const uint32_t *)member);
    case CRYO_FIELD_TOTAL:
        return json_integer((json_int_t)CRYO_MIN(*(const uint64_t *)member, INT64_MAX));
    case CRYO_FIELD_NUMBER:
        return json_real(isfinite(*(const double *)member) ? *(const double *)member : 0);
    case CRYO_FIELD_STRING:
        return json_string(*(const char *const *)member ? *(const char *const *)member : "");
    default:
        return write_text(member, field->size, field->kind == CRYO_FIELD_BYTES);
    }
}

static bool read_field(const struct cryo_field *field, const json_t *value, void *member)
{
    const json_int_t whole = json_is_integer(value) ? json_integer_value(value) : -1;

    switch (field->kind) {
    case CRYO_FIELD_FLAG:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value);
    case CRYO_FIELD_COUNT:
        *(uint32_t *)member = (uint32_t)whole;
        return whole >= 0 && whole <= UINT32_MAX;
    case CRYO_FIELD_TOTAL:
        *(uint64_t *)member = (uint64_t)whole;
        return whole >= 0;
    case CRYO_FIELD_NUMBER:
        *(double *)member = json_number_value(value);
        return json_is_number(value) && *(double *)member >= -1 && *(double *)member < 1e18;
    case CRYO_FIELD_STRING:
        *(const char **)member = json_string_value(value);
        return json_is_string(value);
    default:
        if (!json_is_string(value))
            return false;
        if (field->kind == CRYO_FIELD_BYTES) {
            read_bytes(json_string_value(value), member, field->size);
        } else {
            cryo_copy(member, field->size, json_string_value(value));
            cryo_make_printable(member);
        }
        return true;
    }
}

static bool is_zero(const json_t *value)
{
    return value && !json_is_true(value) && json_number_value(value) == 0 &&
           json_string_length(value) == 0;
}

static json_t *write_fields(const struct cryo_field *fields, const void *item, bool with_zeros)
{
    json_t *object = json_object();

    for (; fields->name; fields++) {
        json_t *value = write_field(fields, (const char *)item + fields->offset);

        if (!with_zeros && is_zero(value)) {
            json_decref(value);
        } else if (json_object_set_new(object, fields->name, value) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *cryo_fields_write(const struct cryo_field *fields, const void *item)
{
    return write_fields(fields, item, false);
}

json_t *cryo_fields_write_all(const struct cryo_field *fields, const void *item)
{
    return write_fields(fields, item, true);
}

const char *cryo_fields_read(const struct cryo_field *fields, const json_t *object, void *item)
{
    for (; fields->name; fields++) {
        const json_t *value = json_object_get(object, fields->name);

        if (value && !json_is_null(value) &&
            !read_field(fields, value, (char *)item + fields->offset))
            return fields->name;
    }
    return NULL;
}

json_t *cryo_json_rounded(double value)
{
    const json_int_t hundredths = (json_int_t)(CRYO_MIN(value, 1e15) * 100 + 0.5);

    return hundredths % 100 ? json_real((double)hundredths / 100) : json_integer(hundredths / 100);
}

json_t *cryo_json_text_or_null(const char *text)
{
    return text && *text ? json_string(text) : json_null();
}

json_t *cryo_json_count_or_null(uint64_t count)
{
    return count ? json_integer((json_int_t)CRYO_MIN(count, INT64_MAX)) : json_null();
}

char *cryo_json_with_newline(const json_t *value, size_t flags)
{
    char *body = json_dumps(value, flags);
    char *text = NULL;

    if (body && asprintf(&text, "%s\n", body) < 0)
        text = NULL;
    free(body);
    return text;
}
