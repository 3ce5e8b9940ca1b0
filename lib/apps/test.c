/* A test of the job's size is not understood, but one of whether a CPU count is set at all is. */
#include "apps/test.h"

#include "apps/expand.h"
#include "apps/size.h"

/* Past either end of the test, a word is taken to be "]". */
static bool is_among(struct cryo_budget *budget, struct cryo_argv test, size_t i, const char *list)
{
    return i < test.count ? cryo_listed(budget, list, test.words[i].text, test.words[i].length)
                          : cryo_listed(budget, list, "]", 1);
}

/* -n "$A", "$A" alone, or "$A" != "" */
static bool asks_if_set(struct cryo_budget *budget, struct cryo_argv test, size_t i)
{
    static const char joints[] = "] ! -a -o & | ( )";

    if (is_among(budget, test, i - 1, "-n -z -v"))
        return true;
    if (is_among(budget, test, i + 1, "= == !="))
        return i + 2 < test.count && test.words[i + 2].length == 0;
    return is_among(budget, test, i - 1, joints) && is_among(budget, test, i + 1, joints);
}

/* In [[ ]], a bare name may stand for its value. */
static void note_words(struct cryo_scanner *scanner, struct cryo_argv test, bool reads_names)
{
    for (size_t i = 0; i < test.count && cryo_spend(&scanner->budget, 2); i++) {
        const struct cryo_word *word = &test.words[i];
        unsigned marks = word->marks;

        if (!reads_names)
            marks |= cryo_size_named(scanner, word);
        else if (word->length && cryo_name_length(word->text) == word->length)
            marks |= cryo_variable_read(scanner, word->text, word->length).marks;
        if (marks & CRYO_MARK_CPUS && asks_if_set(&scanner->budget, test, i))
            cryo_size_pass(scanner, marks);
        else
            cryo_size_use(scanner, marks);
    }
}

void cryo_test_run(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    note_words(scanner, arguments, false);
}

void cryo_read_test(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct cryo_words *words = &scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);

    while (!cryo_lex_accept_word(lexer, "]]")) {
        const char next = cryo_lex_peek(lexer);

        if (!next || next == ';') {
            cryo_mixed_by_syntax(scanner);
            break;
        }
        if (next == '\n') {
            cryo_lex_peek_past_lines(lexer);
        } else if (cryo_at_word(lexer)) {
            const struct cryo_word word = cryo_expand_unsplit(scanner, lexer);

            cryo_words_put(words, word.text, word.length);
        } else {
            cryo_words_put(words, lexer->at++, 1);
        }
        cryo_words_end(words);
    }
    note_words(scanner, cryo_words_since(words, level), true);
    cryo_words_close(words, level);
}

void cryo_read_case_word(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const struct cryo_words_level level = cryo_words_open(&scanner->words);

    cryo_size_use(scanner, cryo_expand_unsplit(scanner, lexer).marks);
    cryo_words_close(&scanner->words, level);
}
