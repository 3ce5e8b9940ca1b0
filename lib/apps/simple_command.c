/* Expands a simple command onto the stack of words, and passes it to command.c. */
#include "apps/simple_command.h"

#include "apps/builtin.h"
#include "apps/command.h"
#include "apps/expand.h"
#include "apps/job_size.h"
#include "apps/written_files.h"

struct redirections {
    struct cryo_word document;
    struct cryo_word output_file; /* its text is NULL if there is none */
    unsigned input_marks;
    bool has_input;
};

/* The length of what may name a descriptor before a redirection: 2, 200, {name} or the & of &>. */
static size_t descriptor_length(const struct cryo_lexer *lexer)
{
    const char *at = lexer->at;
    size_t length = 0;

    if (at[0] == '{') {
        length = cryo_name_length(at + 1);
        cryo_spend(lexer->budget, length);
        return length && at[length + 1] == '}' ? length + 2 : 0;
    }
    while (length < 4 && at[length] >= '0' && at[length] <= '9')
        length++;
    return at[0] == '&' && at[1] == '>' ? 1 : length;
}

static bool at_redirection(const struct cryo_lexer *lexer)
{
    const char *at = lexer->at + descriptor_length(lexer);

    return (at[0] == '<' || at[0] == '>') && (at[1] != '(' || *lexer->at == '&');
}

static struct cryo_word read_target(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    cryo_lex_peek(lexer);
    cryo_expect_syntax(scanner, cryo_at_word(lexer));
    return cryo_expand_unsplit(scanner, lexer);
}

static void read_input(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                       struct redirections *redirections)
{
    struct cryo_word input = {0};

    if (cryo_lex_accept(lexer, "<<<")) {
        input = read_target(scanner, lexer);
    } else if (cryo_lex_accept(lexer, "<<")) {
        const struct cryo_heredoc document = cryo_lex_heredoc(lexer);

        input = cryo_expand_heredoc(scanner, &document);
    } else {
        lexer->at += lexer->at[1] == '&' || lexer->at[1] == '>' ? 2 : 1;
        const struct cryo_word file = read_target(scanner, lexer);
        redirections->input_marks |=
            file.marks | cryo_size_in_files(scanner, (struct cryo_argv){&file, 1});
    }
    redirections->has_input = true;
    redirections->document = input;
    redirections->input_marks |= input.marks;
}

static void read_redirection(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                             struct redirections *redirections)
{
    const size_t descriptor = descriptor_length(lexer);
    const bool is_for_errors = descriptor == 1 && *lexer->at == '2';

    cryo_spend(lexer->budget, CRYO_COST_OPTION);
    lexer->at += descriptor;
    if (*lexer->at == '<') {
        read_input(scanner, lexer, redirections);
        return;
    }
    lexer->at += lexer->at[1] == '>' ? 2 : 1;
    const bool copies_descriptor = *lexer->at == '&';
    lexer->at += *lexer->at == '&' || *lexer->at == '|';

    const struct cryo_word file = read_target(scanner, lexer);
    cryo_size_use(scanner, file.marks);
    if (!is_for_errors && !(copies_descriptor && file.length == 1))
        redirections->output_file = file;
}

void cryo_read_block_redirections(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                  unsigned printed)
{
    const struct cryo_words_level level = cryo_words_open(&scanner->words);
    struct redirections redirections = {0};

    while (cryo_lex_peek(lexer) && at_redirection(lexer))
        read_redirection(scanner, lexer, &redirections);
    /* The block has been read already, so what it does with this input is not known. */
    cryo_size_use(scanner, redirections.input_marks);
    if (redirections.output_file.text)
        cryo_note_output(scanner, &redirections.output_file, printed);
    cryo_words_close(&scanner->words, level);
}

/* The length of NAME= or NAME+=, with any [index] after the name, or 0. */
static size_t target_length(const struct cryo_lexer *lexer)
{
    struct cryo_lexer after = {.budget = lexer->budget,
                               .at = lexer->at + cryo_name_length(lexer->at)};

    if (after.at == lexer->at)
        return 0;
    cryo_spend(lexer->budget, (size_t)(after.at - lexer->at));
    if (*after.at == '[') {
        after.at += cryo_lex_span(&after, CRYO_CHAR_WORD_END | CRYO_CHAR_CLOSER);
        after.at += *after.at == '}';
        after.at += *after.at == '"';
        if (*after.at++ != ']')
            return 0;
    }
    after.at += *after.at == '+';
    return *after.at == '=' ? (size_t)(after.at + 1 - lexer->at) : 0;
}

/* After NAME=( */
static struct cryo_word read_array(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const struct cryo_words_level level = cryo_words_open(&scanner->words);

    while (cryo_lex_peek_past_lines(lexer) && cryo_at_word(lexer))
        cryo_expand_word(scanner, lexer);
    cryo_expect_syntax(scanner, cryo_lex_accept(lexer, ")"));
    return cryo_words_join(&scanner->words, cryo_words_since(&scanner->words, level),
                           CRYO_ITEM_END);
}

/* Returns the marks of the value. */
static unsigned read_assignment(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                size_t target, struct cryo_declaration declaration)
{
    struct cryo_word_stack *words = &scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);
    const char *name = lexer->at;
    const size_t length = cryo_name_length(name);
    const bool has_index = name[length] == '[';
    const bool appends = name[target - 2] == '+';

    lexer->at += target;
    /* The index is not expanded, so a command in it would be missed. */
    cryo_expect_syntax(scanner, !has_index || !memchr(name, '`', target));
    const bool is_array = *lexer->at == '(';
    lexer->at += is_array;
    struct cryo_word value =
        is_array ? read_array(scanner, lexer) : cryo_expand_unsplit(scanner, lexer);

    if (appends || has_index) {
        const struct cryo_word old = cryo_variable_read(scanner, name, length);

        if (has_index || !old.text)
            cryo_words_put_marks(words, CRYO_MARK_UNKNOWN | old.marks);
        else
            cryo_words_put(words, old.text, old.length);
        cryo_words_put(words, value.text, value.length);
        value = cryo_words_take(words);
    }
    cryo_declare(scanner, declaration, name, length, value);
    cryo_words_close(words, level);
    return value.marks;
}

static void run(struct cryo_scanner *scanner, struct cryo_argv args,
                const struct redirections *redirections)
{
    struct cryo_flow *flow = &scanner->flow;
    const unsigned printed_before = flow->printed;
    const struct cryo_command command = {
        args, redirections->document, (flow->input | redirections->input_marks) & CRYO_SIZE_MARKS};

    flow->printed = 0;
    if (args.count)
        cryo_command_run(scanner, &command);
    else
        flow->printed =
            command.input_marks | (redirections->has_input ? CRYO_MARK_HIDDEN : 0); /* $(<file) */
    if (redirections->output_file.text)
        cryo_note_output(scanner, &redirections->output_file, flow->printed);
    flow->printed |= printed_before;
}

void cryo_read_simple(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct cryo_variables *variables = &scanner->variables;
    const struct cryo_words_level level = cryo_words_open(&scanner->words);
    const struct cryo_change *since = variables->changes;
    struct redirections redirections = {0};
    struct cryo_declaration declaration = {.takes_assignments = true};
    unsigned prefix_marks = 0;
    bool has_prefix = false;

    while (cryo_lex_peek(lexer)) {
        const size_t count = cryo_words_since(&scanner->words, level).count;
        const size_t target = declaration.takes_assignments ? target_length(lexer) : 0;

        if (target) {
            const unsigned marks = read_assignment(scanner, lexer, target, declaration);

            prefix_marks |= count == 0 ? marks : 0;
            has_prefix |= count == 0;
        } else if (at_redirection(lexer)) {
            read_redirection(scanner, lexer, &redirections);
        } else if (cryo_at_word(lexer)) {
            cryo_expand_word(scanner, lexer);
            if (declaration.takes_assignments)
                declaration =
                    cryo_declaration_of(&scanner->budget, cryo_words_since(&scanner->words, level));
            if (has_prefix && count == 0 && scanner->words.top.count > level.count)
                cryo_variables_make_local(variables, since);
        } else {
            break;
        }
    }
    const struct cryo_argv args = cryo_words_since(&scanner->words, level);
    if (args.count)
        cryo_size_pass(scanner, prefix_marks);
    if (!scanner->is_defining && cryo_spend(&scanner->budget, CRYO_COST_COMMAND))
        run(scanner, args, &redirections);
    /* The assignments before a command last only as long as it does. */
    if (has_prefix && args.count)
        cryo_variables_end_locals(variables, since);
    cryo_words_close(&scanner->words, level);
}
