/* The files that a script writes, and what is then in them. */
#ifndef CRYO_APPS_WRITTEN_H
#define CRYO_APPS_WRITTEN_H

#include "apps/scanner.h"

/* Text with these marks goes to a file. A known name is no proof of what that file then holds. */
void cryo_note_output(struct cryo_scanner *scanner, const struct cryo_word *path, unsigned marks);

/* The same for the arguments of cp, mv and their kin. */
void cryo_note_transfer(struct cryo_scanner *scanner, struct cryo_argv arguments);

/* The file is run or sourced on the strength of its name, so it must not be such a copy. */
void cryo_check_not_copied(struct cryo_scanner *scanner, const struct cryo_word *path);

/* A file keeps the size marks that were written to it, for whatever reads it later. */
unsigned cryo_size_in_files(struct cryo_scanner *scanner, struct cryo_argv paths);

#endif
