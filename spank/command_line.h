/* The command line of the Slurm command that has loaded the plugin. SPANK does not offer it. */
#ifndef CRYO_SPANK_COMMAND_LINE_H
#define CRYO_SPANK_COMMAND_LINE_H

#include "util/base.h"

struct cryo_command_line {
    char *words; /* each terminated; a copy, which the next read overwrites */
    size_t length;
    bool is_cut; /* it was too long, and its last words are missing */
};

struct cryo_command_line cryo_command_line_read(void);

/* Whether any word starts with that text. */
bool cryo_command_line_has(struct cryo_command_line line, const char *start);

/* Where text, which points into line.words, stands in the command's own argv; or NULL. */
char *cryo_command_line_in_argv(struct cryo_command_line line, const char *text);

#endif
