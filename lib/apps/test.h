/* The words that a script compares, in test, [ ], [[ ]] and case. */
#ifndef CRYO_APPS_TEST_H
#define CRYO_APPS_TEST_H

#include "apps/lexer.h"
#include "apps/scanner.h"

/* The arguments of test or [. */
void cryo_test_run(struct cryo_scanner *scanner, struct cryo_argv arguments);

/* After `[[`: reads past its `]]`. */
void cryo_read_test(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

/* The subject of a case, or one of its patterns. */
void cryo_read_case_word(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

#endif
