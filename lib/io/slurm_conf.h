/* Slurm's own configuration files, as far as checking them needs. */
#ifndef CRYO_IO_SLURM_CONF_H
#define CRYO_IO_SLURM_CONF_H

#include "util/set.h"
#include "util/text.h"

/*
 * The file's lines, with includes expanded, continued lines joined and comments dropped. The caller
 * frees the text. NULL, with errno set, if it cannot be read.
 */
char *cryo_conf_read(const char *path);

struct cryo_conf_text {
    char text[4096];
};

/* Start *position at the text, which may be NULL. Returns false after the last line. */
bool cryo_conf_next_line(const char **position, struct cryo_conf_text *line);

/* The last Key=value, with the key in any case; or empty. text may be NULL. */
struct cryo_conf_text cryo_conf_value(const char *text, const char *key);
bool cryo_conf_says_yes(const char *text, const char *key);

/* The numbers that end the names in a File= list such as /dev/nvidia[0-1,3]. */
bool cryo_conf_file_numbers(const char *files, struct cryo_set *numbers);

#endif
