/* Splits shell text into tokens, and charges every byte that it reads to the budget. */
#include "apps/lexer.h"

enum {
    MAX_KEYWORD_LENGTH = 8,
    MAX_DELIMITER_LENGTH = 128,
};

const unsigned char cryo_char_classes[256] = {
    [' '] = CRYO_CHAR_BLANK,     ['\t'] = CRYO_CHAR_BLANK,    ['\r'] = CRYO_CHAR_BLANK,
    ['\0'] = CRYO_CHAR_LINE_END, ['\n'] = CRYO_CHAR_LINE_END, [';'] = CRYO_CHAR_OPERATOR,
    ['&'] = CRYO_CHAR_OPERATOR,  ['|'] = CRYO_CHAR_OPERATOR,  ['('] = CRYO_CHAR_OPERATOR,
    [')'] = CRYO_CHAR_OPERATOR,  ['<'] = CRYO_CHAR_OPERATOR,  ['>'] = CRYO_CHAR_OPERATOR,
    ['\''] = CRYO_CHAR_QUOTE,    ['"'] = CRYO_CHAR_QUOTE,     ['\\'] = CRYO_CHAR_EXPANSION,
    ['$'] = CRYO_CHAR_EXPANSION, ['`'] = CRYO_CHAR_EXPANSION, ['}'] = CRYO_CHAR_CLOSER,
    [']'] = CRYO_CHAR_CLOSER,
};

size_t cryo_lex_span(const struct cryo_lexer *lexer, unsigned classes)
{
    size_t length = 0;

    while (!cryo_char_is(lexer->at[length], classes | CRYO_CHAR_LINE_END))
        length++;
    cryo_spend(lexer->budget, length);
    return length;
}

static const char *end_of_line(struct cryo_budget *budget, const char *at)
{
    const char *end = strchrnul(at, '\n');

    cryo_spend(budget, CRYO_COST_STEP + (size_t)(end - at));
    return end;
}

char cryo_lex_peek(struct cryo_lexer *lexer)
{
    const char *at = lexer->at;

    if (lexer->budget->exhausted)
        return '\0';
    while (cryo_char_is(*at, CRYO_CHAR_BLANK) || (at[0] == '\\' && at[1] == '\n'))
        at += *at == '\\' ? 2 : 1;
    cryo_spend(lexer->budget, CRYO_COST_PEEK + 4 * (size_t)(at - lexer->at));
    lexer->at = *at == '#' ? end_of_line(lexer->budget, at) : at;
    return *lexer->at;
}

char cryo_lex_peek_past_lines(struct cryo_lexer *lexer)
{
    char next = cryo_lex_peek(lexer);

    for (; next == '\n'; next = cryo_lex_peek(lexer)) {
        if (lexer->at == lexer->line_end) {
            lexer->at = lexer->documents_end;
            lexer->line_end = NULL;
        } else {
            lexer->at++;
        }
    }
    return next;
}

bool cryo_lex_accept(struct cryo_lexer *lexer, const char *text)
{
    const char *after = cryo_lex_peek(lexer) == *text ? cryo_after(lexer->at, text) : NULL;

    if (after)
        lexer->at = after;
    return after != NULL;
}

bool cryo_lex_accept_word(struct cryo_lexer *lexer, const char *text)
{
    const char *after = cryo_lex_peek(lexer) == *text ? cryo_after(lexer->at, text) : NULL;

    if (!after || !cryo_char_is(*after, CRYO_CHAR_WORD_END))
        return false;
    lexer->at = after;
    return true;
}

enum cryo_keyword cryo_lex_keyword(const struct cryo_lexer *lexer)
{
    static const struct {
        char text[MAX_KEYWORD_LENGTH + 1];
        enum cryo_keyword keyword;
    } keywords[] = {
        {"if", CRYO_KEYWORD_IF},
        {"then", CRYO_KEYWORD_THEN},
        {"elif", CRYO_KEYWORD_ELIF},
        {"else", CRYO_KEYWORD_ELSE},
        {"fi", CRYO_KEYWORD_FI},
        {"endif", CRYO_KEYWORD_FI},
        {"for", CRYO_KEYWORD_FOR},
        {"while", CRYO_KEYWORD_WHILE},
        {"until", CRYO_KEYWORD_WHILE},
        {"do", CRYO_KEYWORD_DO},
        {"done", CRYO_KEYWORD_DONE},
        {"case", CRYO_KEYWORD_CASE},
        {"esac", CRYO_KEYWORD_ESAC},
        {"{", CRYO_KEYWORD_GROUP},
        {"}", CRYO_KEYWORD_GROUP_END},
        {"[[", CRYO_KEYWORD_TEST},
        {"!", CRYO_KEYWORD_MODIFIER},
        {"time", CRYO_KEYWORD_MODIFIER},
        {"function", CRYO_KEYWORD_FUNCTION},
    };
    char word[MAX_KEYWORD_LENGTH] = "";
    size_t length = 0;

    for (; !cryo_char_is(lexer->at[length], CRYO_CHAR_WORD_END); length++) {
        if (length == MAX_KEYWORD_LENGTH)
            return CRYO_KEYWORD_NONE;
        word[length] = lexer->at[length];
    }
    cryo_spend(lexer->budget, CRYO_COUNT(keywords));
    for (size_t i = 0; i < CRYO_COUNT(keywords); i++)
        if (memcmp(keywords[i].text, word, sizeof word) == 0)
            return keywords[i].keyword;
    return CRYO_KEYWORD_NONE;
}

void cryo_lex_skip_keyword(struct cryo_lexer *lexer)
{
    lexer->at += cryo_lex_span(lexer, CRYO_CHAR_WORD_END);
}

/* Reads a here-document's delimiter, unquoted. Returns its length, or 0 if missing or too long. */
static size_t read_delimiter(struct cryo_lexer *lexer, char *delimiter, bool *is_quoted)
{
    size_t length = 0;
    char quote = '\0';

    for (; !cryo_char_is(*lexer->at, quote ? CRYO_CHAR_LINE_END : CRYO_CHAR_WORD_END);
         lexer->at++) {
        const char c = *lexer->at;

        if (length == MAX_DELIMITER_LENGTH || !cryo_spend(lexer->budget, CRYO_COST_STEP))
            return 0;
        if (quote ? c == quote : cryo_char_is(c, CRYO_CHAR_QUOTE)) {
            quote = (char)(quote ? '\0' : c);
            *is_quoted = true;
        } else if (c == '\\' && !quote) {
            *is_quoted = true;
        } else {
            delimiter[length++] = c;
        }
    }
    return length;
}

static const char *next_line(const char *line_end)
{
    return *line_end ? line_end + 1 : line_end;
}

struct cryo_heredoc cryo_lex_heredoc(struct cryo_lexer *lexer)
{
    const bool strips_tabs = *lexer->at == '-';
    struct cryo_heredoc document = {0};
    char delimiter[MAX_DELIMITER_LENGTH];

    lexer->at += strips_tabs;
    cryo_lex_peek(lexer);
    const size_t length = read_delimiter(lexer, delimiter, &document.is_quoted);
    if (!lexer->line_end || lexer->line_end < lexer->at) {
        const char *end = end_of_line(lexer->budget, lexer->at);

        while (*end && end[-1] == '\\' && !lexer->budget->exhausted)
            end = end_of_line(lexer->budget, end + 1);
        lexer->line_end = end;
        lexer->documents_end = next_line(end);
    }
    document.start = document.end = lexer->documents_end;
    while (length && *document.end && !document.is_ended && !lexer->budget->exhausted) {
        const char *line = document.end + (strips_tabs ? strspn(document.end, "\t") : 0);
        const char *end = end_of_line(lexer->budget, document.end);

        lexer->documents_end = next_line(end);
        end -= end > line && end[-1] == '\r';
        document.is_ended = (size_t)(end - line) == length && memcmp(line, delimiter, length) == 0;
        if (!document.is_ended)
            document.end = lexer->documents_end;
    }
    return document;
}
