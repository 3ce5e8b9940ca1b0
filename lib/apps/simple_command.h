/* Reads a simple command: its assignments, words and redirections. */
#ifndef CRYO_APPS_SIMPLE_COMMAND_H
#define CRYO_APPS_SIMPLE_COMMAND_H

#include "apps/lexer.h"
#include "apps/scanner.h"

void cryo_read_simple(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

/* Reads the redirections after a block, which printed text with these marks. */
void cryo_read_block_redirections(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                  unsigned printed);

#endif
