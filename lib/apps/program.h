/* A command whose name is that of a cryo-EM program. */
#ifndef CRYO_APPS_PROGRAM_H
#define CRYO_APPS_PROGRAM_H

#include "apps/scanner.h"

/* Whether the command only asks for help or a version, in any spelling. */
bool cryo_asks_for_help(struct cryo_budget *budget, struct cryo_argv command);

/* Whether the real program could be called with these arguments. If not, this is a namesake. */
bool cryo_program_accepts(const struct cryo_entry *entry, struct cryo_argv command);

/* Notes that the job runs the program. name is its file name, less any marks. */
void cryo_program_note(struct cryo_scanner *scanner, const struct cryo_entry *entry,
                       struct cryo_word name, const struct cryo_command *command);

#endif
