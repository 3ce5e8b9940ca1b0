/* Reading one of scontrol's records of Key=value words. */
#ifndef CRYO_CRYOCTL_SCONTROL_PARSE_H
#define CRYO_CRYOCTL_SCONTROL_PARSE_H

#include "util/base.h"

/* A record cut into words, each terminated. A value that holds spaces is cut short. */
struct cryo_words {
    char *start;
    char *end;
};

struct cryo_words cryo_words_cut(char *text, size_t length);

/* The value of Key=value, or of `Key = value` as in the configuration. NULL if it says none. */
char *cryo_value_of(struct cryo_words record, const char *key);
uint64_t cryo_number_of(struct cryo_words record, const char *key);
bool cryo_says(struct cryo_words record, const char *key, const char *value);

#endif
