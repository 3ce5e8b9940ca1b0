/* Reads the shell's lists, pipelines, blocks and functions. */
#ifndef CRYO_APPS_GRAMMAR_H
#define CRYO_APPS_GRAMMAR_H

#include "apps/lexer.h"
#include "apps/scanner.h"

/* Reads a whole script, or the text of eval or bash -c. It must last as long as the scan. */
void cryo_read_text(struct cryo_scanner *scanner, const char *text);

/*
 * Reads the commands of a substitution, and the closer that ends them, which may be 0.
 * Returns their output. If its text is not known it is NULL, and only the marks are set.
 */
struct cryo_word cryo_read_substitution(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                        char closer);

/* Reads one command or block, such as a function's body. */
void cryo_read_command(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

/* The programs that were just read go on while the script does. */
void cryo_note_background(struct cryo_scanner *scanner);

#endif
