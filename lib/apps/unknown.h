/* Tells an unknown command that only runs an installed program from one that may run user code. */
#ifndef CRYO_APPS_UNKNOWN_H
#define CRYO_APPS_UNKNOWN_H

#include "apps/scanner.h"

/* Whether it is called by a bare name, and is given nothing but options, words and data files. */
bool cryo_runs_only_a_program(struct cryo_scanner *scanner, const struct cryo_command *command);

#endif
