/* Reads shell words, and expands them as far as the script and the job's environment allow. */
#ifndef CRYO_APPS_EXPAND_H
#define CRYO_APPS_EXPAND_H

#include "apps/lexer.h"
#include "apps/scanner.h"

/* Whether a word starts at the lexer's position. */
bool cryo_at_word(const struct cryo_lexer *lexer);

/* Adds the words that the next word expands to. */
void cryo_expand_word(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

/* Each returns one word, and leaves it off the stack. */
struct cryo_word cryo_expand_unsplit(struct cryo_scanner *scanner, struct cryo_lexer *lexer);
struct cryo_word cryo_expand_heredoc(struct cryo_scanner *scanner,
                                     const struct cryo_heredoc *document);

/* After `((`: reads past its `))`, and returns the marks of the result. */
unsigned cryo_expand_arithmetic(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

#endif
