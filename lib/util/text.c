/* Bounded formatting, list and environment lookups, and spelling suggestions. */
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

int cryo_fail(struct cryo_error *error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    cryo_make_printable(error->text);
    return -1;
}

void cryo_copy(char *buffer, size_t size, const char *text)
{
    const size_t length = strnlen(text, size - 1);

    memcpy(buffer, text, length);
    buffer[length] = '\0';
}

void cryo_append(char *buffer, size_t size, const char *format, ...)
{
    const size_t used = strlen(buffer);
    va_list args;

    va_start(args, format);
    vsnprintf(buffer + used, size - used, format, args);
    va_end(args);
}

void cryo_path_beside(char *buffer, size_t size, const char *path, const char *name)
{
    const size_t length = CRYO_MIN((size_t)(cryo_basename(path) - path), size - 1);

    memmove(buffer, path, length);
    cryo_copy(buffer + length, size - length, name);
}

/* The length of the printable character at text, or 0. mbrtowc would depend on the locale. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};

    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;

    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void cryo_make_printable(char *text)
{
    while (*text) {
        const size_t length = printable_length((const unsigned char *)text);

        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

bool cryo_list_has(const char *list, char separator, const char *item, size_t length)
{
    while (list && *list) {
        const char *end = strchrnul(list, separator);

        if ((size_t)(end - list) == length && memcmp(list, item, length) == 0)
            return true;
        list = *end ? end + 1 : end;
    }
    return false;
}

const char *cryo_env_find(char *const *env, size_t count, const char *name)
{
    const size_t length = strlen(name);

    for (size_t i = 0; env && i < count && env[i]; i++)
        if (strncmp(env[i], name, length) == 0 && env[i][length] == '=')
            return env[i] + length + 1;
    return NULL;
}

/* Levenshtein distance, ignoring case and anything past the length of a name. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t a_length = strnlen(a, CRYO_NAME_SIZE);
    const size_t b_length = strnlen(b, CRYO_NAME_SIZE);
    size_t row[CRYO_NAME_SIZE + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < b_length; j++) {
            const bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            const size_t replaced = diagonal + differ;
            const size_t inserted = CRYO_MIN(row[j], row[j + 1]) + 1;

            diagonal = row[j + 1];
            row[j + 1] = CRYO_MIN(replaced, inserted);
        }
    }
    return row[b_length];
}

void cryo_nearest_offer(struct cryo_nearest *nearest, const char *candidate)
{
    const size_t edits = edit_distance(nearest->word, candidate);

    if (edits < nearest->edits) {
        nearest->best = candidate;
        nearest->edits = edits;
    }
}
