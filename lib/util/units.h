/* Durations, sizes and counts as people type them. Parsing does not depend on the locale. */
#ifndef CRYO_UTIL_UNITS_H
#define CRYO_UTIL_UNITS_H

#include "util/base.h"

#define CRYO_DURATION_FORMS "90s, 15m, 1.5h, 2d, MINUTES, MM:SS, HH:MM:SS or DAYS-HH[:MM[:SS]]"
#define CRYO_SIZE_FORMS "40G, 40GB, 40GiB, 512M, 1.5T or a number of megabytes from 1000"

/* Each returns false, and leaves the result alone, unless all of text is valid. */
bool cryo_parse_duration(const char *text, double *seconds);
bool cryo_parse_size(const char *text, uint64_t *mb);
bool cryo_parse_count(const char *text, uint32_t *count);

/* Whether text is a number with no unit. If so, number is set. */
bool cryo_parse_bare_number(const char *text, double *number);

/* The same, for a size above 0 and under 1,000: as megabytes, that cannot be what was meant. */
bool cryo_size_lacks_unit(const char *text, double *number);

/* Returned by value, so that `cryo_show_size(mb).text` can be an argument of printf. */
struct cryo_shown {
    char text[32];
};
struct cryo_shown cryo_show_duration(double seconds);
struct cryo_shown cryo_show_size(uint64_t mb);
/* A measured size, to about three figures: 512M, 1.5G, 48G. */
struct cryo_shown cryo_show_about(double mb);
struct cryo_shown cryo_show_count(uint64_t count);

#endif
