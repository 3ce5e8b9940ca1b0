/* Reads the shell's lists, pipelines, blocks and functions. */
#ifndef CRYO_APPS_GRAMMAR_H
#define CRYO_APPS_GRAMMAR_H

#include "apps/lexer.h"
#include "apps/scanner.h"

/* Reads a script, or the text of eval or bash -c. text must stay valid until the scan ends. */
void cryo_read_text(struct cryo_scanner *scanner, const char *text);

/*
 * Reads a command substitution and its closer, which may be 0. Returns its output. If that is not
 * known, the text is NULL and only the marks are set.
 */
struct cryo_word cryo_read_substitution(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                        char closer);

/* Reads one command or block, such as a function's body. */
void cryo_read_command(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

/* Notes that the programs just read run in the background. */
void cryo_note_background(struct cryo_scanner *scanner);

#endif
