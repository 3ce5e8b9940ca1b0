/* Sets of small numbers, such as cores or CPUs. Nothing here allocates. */
#ifndef CRYO_UTIL_SET_H
#define CRYO_UTIL_SET_H

#include "util/base.h"

enum {
    CRYO_SET_LIMIT = 4096
};

/* Laid out as the kernel's masks are. */
struct cryo_set {
    unsigned long words[CRYO_SET_LIMIT / (8 * sizeof(unsigned long))];
};

#define CRYO_EACH_IN(item, set)                                                                    \
    for (int(item) = cryo_set_next(set, -1); (item) >= 0; (item) = cryo_set_next(set, item))

/* A number past the limit is never a member. */
void cryo_set_add(struct cryo_set *set, unsigned item);
void cryo_set_remove(struct cryo_set *set, unsigned item);
bool cryo_set_has(const struct cryo_set *set, unsigned item);

/* The first member above `after`, or -1. */
int cryo_set_next(const struct cryo_set *set, int after);
unsigned cryo_set_count(const struct cryo_set *set);

void cryo_set_join(struct cryo_set *set, const struct cryo_set *more);
struct cryo_set cryo_set_common(const struct cryo_set *a, const struct cryo_set *b);
bool cryo_set_equal(const struct cryo_set *a, const struct cryo_set *b);
bool cryo_set_includes(const struct cryo_set *set, const struct cryo_set *part);
bool cryo_set_meets(const struct cryo_set *a, const struct cryo_set *b);

/* A list such as "0-4,10", which may be empty. */
bool cryo_set_parse(const char *text, struct cryo_set *set);

struct cryo_set_text {
    char text[CRYO_SET_LIMIT * 3];
};
struct cryo_set_text cryo_set_show(const struct cryo_set *set);

#endif
