/* The files that a script writes, and what is then in them. */
#ifndef CRYO_APPS_WRITTEN_FILES_H
#define CRYO_APPS_WRITTEN_FILES_H

#include "apps/scanner.h"

/* Notes output to a file. Overwriting a known program makes the script mixed. */
void cryo_note_output(struct cryo_scanner *scanner, const struct cryo_word *path, unsigned marks);

/* The same for the arguments of cp, mv, ln and the like. */
void cryo_note_transfer(struct cryo_scanner *scanner, struct cryo_argv arguments);

/* Call before trusting a file by its name. If the script copied it there, the script is mixed. */
void cryo_check_not_copied(struct cryo_scanner *scanner, const struct cryo_word *path);

/* The size marks that were written to these files. */
unsigned cryo_size_in_files(struct cryo_scanner *scanner, struct cryo_argv paths);

#endif
