/* Reads one expanded command: through its launchers, down to the program that it runs. */
#ifndef CRYO_APPS_COMMAND_H
#define CRYO_APPS_COMMAND_H

#include "apps/scanner.h"

/* The command must have at least one word. */
void cryo_command_run(struct cryo_scanner *scanner, const struct cryo_command *command);

/* Reads text that a command gives to a shell. `by` is that command, for the record. */
void cryo_command_run_text(struct cryo_scanner *scanner, const struct cryo_word *by,
                           struct cryo_word text);

#endif
