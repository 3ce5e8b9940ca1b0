/* The lexer: a position in shell text, and the blanks, keywords and here-documents found there. */
#ifndef CRYO_APPS_LEXER_H
#define CRYO_APPS_LEXER_H

#include "apps/budget.h"

enum cryo_char_class {
    CRYO_CHAR_BLANK = 1 << 0,
    CRYO_CHAR_LINE_END = 1 << 1,  /* a newline, or the end of the text */
    CRYO_CHAR_OPERATOR = 1 << 2,  /* ; & | ( ) < > */
    CRYO_CHAR_QUOTE = 1 << 3,     /* ' " */
    CRYO_CHAR_EXPANSION = 1 << 4, /* \ $ ` */
    CRYO_CHAR_CLOSER = 1 << 5,    /* } ] */
    CRYO_CHAR_WORD_END = CRYO_CHAR_BLANK | CRYO_CHAR_LINE_END | CRYO_CHAR_OPERATOR,
};

enum cryo_keyword {
    CRYO_KEYWORD_NONE,
    CRYO_KEYWORD_IF,
    CRYO_KEYWORD_FOR,
    CRYO_KEYWORD_WHILE,
    CRYO_KEYWORD_CASE,
    CRYO_KEYWORD_GROUP,
    CRYO_KEYWORD_TEST,
    CRYO_KEYWORD_FUNCTION,
    CRYO_KEYWORD_MODIFIER, /* ! and time, which stand before a command */
    CRYO_KEYWORD_THEN,     /* this one and those after it end a list of commands */
    CRYO_KEYWORD_ELIF,
    CRYO_KEYWORD_ELSE,
    CRYO_KEYWORD_FI,
    CRYO_KEYWORD_DO,
    CRYO_KEYWORD_DONE,
    CRYO_KEYWORD_ESAC,
    CRYO_KEYWORD_GROUP_END,
};

struct cryo_lexer {
    struct cryo_budget *budget;
    const char *at; /* in NUL-terminated text */

    /* While here-documents are pending: the end of the line with <<, and of the last document. */
    const char *line_end;
    const char *documents_end;
};

extern const unsigned char cryo_char_classes[256];

static inline bool cryo_char_is(char c, unsigned classes)
{
    return cryo_char_classes[(unsigned char)c] & classes;
}

/* Like strcspn: counts bytes up to one of the classes, or to the end of the line. */
size_t cryo_lex_span(const struct cryo_lexer *lexer, unsigned classes);

/* Skips blanks and a comment. Returns the next byte, or 0 once the budget is exhausted. */
char cryo_lex_peek(struct cryo_lexer *lexer);

/* The same, but also skips newlines and the here-documents that follow them. */
char cryo_lex_peek_past_lines(struct cryo_lexer *lexer);

/* Each skips text if it comes next. The second also needs the word to end there. */
bool cryo_lex_accept(struct cryo_lexer *lexer, const char *text);
bool cryo_lex_accept_word(struct cryo_lexer *lexer, const char *text);

/* The keyword at the current position, and a way to skip it. */
enum cryo_keyword cryo_lex_keyword(const struct cryo_lexer *lexer);
void cryo_lex_skip_keyword(struct cryo_lexer *lexer);

struct cryo_heredoc {
    const char *start;
    const char *end;
    bool is_quoted; /* so nothing in it is expanded */
    bool is_ended;  /* its delimiter was found */
};

/* After << or <<-: reads the delimiter, and looks ahead for the document. */
struct cryo_heredoc cryo_lex_heredoc(struct cryo_lexer *lexer);

#endif
