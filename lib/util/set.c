/* A bit set, and its "0-4,10" text form. */
#include "util/set.h"

#include <ctype.h>
#include <stdlib.h>

#include "util/text.h"

enum {
    WORD_BITS = 8 * sizeof(unsigned long),
    WORDS = CRYO_SET_LIMIT / WORD_BITS,
};

void cryo_set_add(struct cryo_set *set, unsigned item)
{
    if (item < CRYO_SET_LIMIT)
        set->words[item / WORD_BITS] |= 1UL << item % WORD_BITS;
}

void cryo_set_remove(struct cryo_set *set, unsigned item)
{
    if (item < CRYO_SET_LIMIT)
        set->words[item / WORD_BITS] &= ~(1UL << item % WORD_BITS);
}

bool cryo_set_has(const struct cryo_set *set, unsigned item)
{
    return item < CRYO_SET_LIMIT && (set->words[item / WORD_BITS] >> item % WORD_BITS & 1);
}

int cryo_set_next(const struct cryo_set *set, int after)
{
    for (unsigned at = (unsigned)(after + 1); at < CRYO_SET_LIMIT;
         at += WORD_BITS - at % WORD_BITS) {
        const unsigned long rest = set->words[at / WORD_BITS] >> at % WORD_BITS;

        if (rest)
            return (int)at + __builtin_ctzl(rest);
    }
    return -1;
}

unsigned cryo_set_count(const struct cryo_set *set)
{
    unsigned count = 0;

    for (size_t i = 0; i < WORDS; i++)
        count += set->words[i] ? (unsigned)__builtin_popcountl(set->words[i]) : 0;
    return count;
}

void cryo_set_join(struct cryo_set *set, const struct cryo_set *more)
{
    for (size_t i = 0; i < WORDS; i++)
        set->words[i] |= more->words[i];
}

struct cryo_set cryo_set_common(const struct cryo_set *a, const struct cryo_set *b)
{
    struct cryo_set common;

    for (size_t i = 0; i < WORDS; i++)
        common.words[i] = a->words[i] & b->words[i];
    return common;
}

bool cryo_set_equal(const struct cryo_set *a, const struct cryo_set *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool cryo_set_includes(const struct cryo_set *set, const struct cryo_set *part)
{
    const struct cryo_set common = cryo_set_common(set, part);

    return cryo_set_equal(&common, part);
}

bool cryo_set_meets(const struct cryo_set *a, const struct cryo_set *b)
{
    const struct cryo_set common = cryo_set_common(a, b);

    return cryo_set_next(&common, -1) >= 0;
}

static bool read_item(const char **text, unsigned long *item)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**text))
        return false;
    *item = strtoul(*text, &end, 10);
    *text = end;
    return *item < CRYO_SET_LIMIT;
}

bool cryo_set_parse(const char *text, struct cryo_set *set)
{
    *set = (struct cryo_set){0};
    for (text += strspn(text, " \n"); *text; text += strspn(text, ", \n")) {
        unsigned long first = 0;

        if (!read_item(&text, &first))
            return false;

        unsigned long last = first;
        if (*text == '-') {
            text++;
            if (!read_item(&text, &last) || last < first)
                return false;
        }
        while (first <= last)
            cryo_set_add(set, (unsigned)first++);
    }
    return true;
}

struct cryo_set_text cryo_set_show(const struct cryo_set *set)
{
    struct cryo_set_text list;

    list.text[0] = '\0';
    for (int last = -1, first = 0; (first = cryo_set_next(set, last)) >= 0;) {
        for (last = first; cryo_set_has(set, (unsigned)last + 1);)
            last++;
        cryo_append(list.text, sizeof list.text, "%s%d", list.text[0] ? "," : "", first);
        if (last > first)
            cryo_append(list.text, sizeof list.text, "-%d", last);
    }
    return list;
}
