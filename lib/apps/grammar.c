/*
 * Parses the script. Every branch is read, whether or not it would be taken. Bad syntax makes the
 * script mixed but does not stop the scan, because a lane must still be found.
 */
#include "apps/grammar.h"

#include "apps/expand.h"
#include "apps/function.h"
#include "apps/job_size.h"
#include "apps/simple_command.h"

static void read_list(struct cryo_scanner *scanner, struct cryo_lexer *lexer);

static bool accept_keyword(struct cryo_lexer *lexer, enum cryo_keyword keyword)
{
    if (!cryo_lex_peek_past_lines(lexer) || cryo_lex_keyword(lexer) != keyword)
        return false;
    cryo_lex_skip_keyword(lexer);
    return true;
}

/* Reads a list that may not run. Returns whether it changed any variable. */
static bool read_branch(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const struct cryo_change *since = scanner->variables.changes;

    scanner->branches++;
    read_list(scanner, lexer);
    scanner->branches--;
    return cryo_variables_merge(&scanner->variables, since);
}

static void read_condition(struct cryo_scanner *scanner, struct cryo_lexer *lexer, bool may_not_run)
{
    const bool was_in_condition = scanner->in_condition;

    scanner->in_condition = true;
    if (may_not_run)
        read_branch(scanner, lexer);
    else
        read_list(scanner, lexer);
    scanner->in_condition = was_in_condition;
}

/* The arms of one if or case, of which only one runs. */
struct arms {
    size_t lanes_before;
    size_t lanes;        /* when the arm being read began */
    size_t mixed_count;  /* the same */
    bool has_other_work; /* an arm has unknown work and no lane's program */
};

static struct arms begin_arms(const struct cryo_starts *starts)
{
    return (struct arms){starts->proved_lanes, starts->proved_lanes, starts->mixed_count, false};
}

/* A lane's program does not make the script a lane if unknown work may run in its place. */
static void read_arm(struct cryo_scanner *scanner, struct cryo_lexer *lexer, struct arms *arms)
{
    struct cryo_starts *starts = &scanner->starts;

    read_branch(scanner, lexer);
    arms->has_other_work |=
        starts->mixed_count > arms->mixed_count && starts->proved_lanes == arms->lanes;
    if (arms->has_other_work)
        starts->proved_lanes = arms->lanes_before;
    arms->lanes = starts->proved_lanes;
    arms->mixed_count = starts->mixed_count;
}

static void read_if(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    read_condition(scanner, lexer, false);

    struct arms arms = begin_arms(&scanner->starts);
    for (;;) {
        cryo_expect_syntax(scanner, accept_keyword(lexer, CRYO_KEYWORD_THEN));
        read_arm(scanner, lexer, &arms);
        if (!accept_keyword(lexer, CRYO_KEYWORD_ELIF))
            break;
        read_condition(scanner, lexer, true);
    }
    if (accept_keyword(lexer, CRYO_KEYWORD_ELSE))
        read_arm(scanner, lexer, &arms);
    cryo_expect_syntax(scanner, accept_keyword(lexer, CRYO_KEYWORD_FI));
}

static bool read_iteration(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                           bool has_condition)
{
    if (has_condition)
        read_condition(scanner, lexer, false);
    cryo_expect_syntax(scanner, accept_keyword(lexer, CRYO_KEYWORD_DO));
    return read_branch(scanner, lexer);
}

/* A loop that changes variables is read again, for the commands that come before the change. */
static void read_loop(struct cryo_scanner *scanner, struct cryo_lexer *lexer, bool has_condition)
{
    struct cryo_lexer again = *lexer;

    scanner->loops++;
    if (read_iteration(scanner, lexer, has_condition) && !scanner->is_second_pass) {
        const uint32_t steps = scanner->scan_result->steps;

        scanner->is_second_pass = true;
        read_iteration(scanner, &again, has_condition);
        scanner->is_second_pass = false;
        scanner->scan_result->steps = steps;
    }
    scanner->loops--;
    cryo_expect_syntax(scanner, accept_keyword(lexer, CRYO_KEYWORD_DONE));
}

/* NAME in WORD... The variable gets the first word, marked as unsure. */
static void read_for_list(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct cryo_word_stack *words = &scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);
    const char *name = lexer->at;
    const size_t length = cryo_name_length(name);

    cryo_expect_syntax(scanner, length > 0);
    lexer->at += length;
    cryo_lex_peek_past_lines(lexer);
    if (cryo_lex_accept_word(lexer, "in"))
        while (cryo_lex_peek(lexer) && cryo_at_word(lexer))
            cryo_expand_word(scanner, lexer);

    const struct cryo_argv items = cryo_words_since(words, level);
    cryo_size_use(scanner, cryo_argv_marks(items));
    cryo_put_unsure(words, items.count ? items.words[0].text : "", items.count > 1);
    cryo_words_put_marks(words, cryo_argv_marks(items) & CRYO_MARK_HIDDEN);
    for (size_t i = 1; i < items.count; i++)
        if (cryo_spend(&scanner->budget, CRYO_COST_STEP) && strpbrk(items.words[i].text, ";&|\n`("))
            cryo_words_put_marks(words, CRYO_MARK_HIDDEN);
    const struct cryo_word value = cryo_words_take(words);
    if (length)
        cryo_variable_assign(scanner, name, length, value);
    cryo_words_close(words, level);
}

static void read_for(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    if (cryo_lex_accept(lexer, "(("))
        cryo_size_use(scanner, cryo_expand_arithmetic(scanner, lexer));
    else
        read_for_list(scanner, lexer);
    cryo_lex_accept(lexer, ";");
    read_loop(scanner, lexer, false);
}

/* After `[[`: reads past its `]]`. */
static void read_test(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct cryo_word_stack *words = &scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);

    while (!cryo_lex_accept_word(lexer, "]]")) {
        const char next = cryo_lex_peek(lexer);

        if (!next || next == ';') {
            cryo_expect_syntax(scanner, false);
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
    cryo_size_in_test(scanner, cryo_words_since(words, level), true);
    cryo_words_close(words, level);
}

/* The subject of a case, or one of its patterns. */
static void read_case_word(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const struct cryo_words_level level = cryo_words_open(&scanner->words);

    cryo_lex_peek(lexer);
    cryo_size_use(scanner, cryo_expand_unsplit(scanner, lexer).marks);
    cryo_words_close(&scanner->words, level);
}

static bool read_case_patterns(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    cryo_lex_accept(lexer, "(");
    do {
        read_case_word(scanner, lexer);
    } while (cryo_lex_accept(lexer, "|"));
    return cryo_lex_accept(lexer, ")");
}

static void read_case(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    read_case_word(scanner, lexer);
    cryo_lex_peek_past_lines(lexer);

    struct arms arms = begin_arms(&scanner->starts);
    bool goes_on = cryo_lex_accept_word(lexer, "in");
    while (goes_on && !accept_keyword(lexer, CRYO_KEYWORD_ESAC)) {
        goes_on = read_case_patterns(scanner, lexer);
        if (goes_on)
            read_arm(scanner, lexer, &arms);
        if (!cryo_lex_accept(lexer, ";;&") && !cryo_lex_accept(lexer, ";;"))
            cryo_lex_accept(lexer, ";&");
    }
    cryo_expect_syntax(scanner, goes_on);
}

/* Reads lists up to the closer, and skips any stray token that ends one too early. */
static void read_lists(struct cryo_scanner *scanner, struct cryo_lexer *lexer, char closer)
{
    for (;;) {
        read_list(scanner, lexer);
        const char next = cryo_lex_peek(lexer);
        cryo_expect_syntax(scanner, next == closer);
        if (!next)
            return;
        const size_t length = cryo_lex_span(lexer, CRYO_CHAR_WORD_END);
        lexer->at += CRYO_MAX(length, 1);
        if (next == closer)
            return;
    }
}

static void read_subshell(struct cryo_scanner *scanner, struct cryo_lexer *lexer, char closer)
{
    const struct cryo_change *since = scanner->variables.changes;
    const bool was_in_background = scanner->starts.in_background;

    scanner->branches++;
    read_lists(scanner, lexer, closer);
    scanner->branches--;
    cryo_variables_restore(&scanner->variables, since);
    /* A `wait` outside the subshell cannot wait for what it left running. */
    if (scanner->starts.in_background && !was_in_background)
        cryo_mixed_by_overlap(scanner);
}

struct cryo_word cryo_read_substitution(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                                        char closer)
{
    const unsigned printed_before = scanner->flow.printed;
    const size_t commands = scanner->starts.commands;
    struct cryo_word output = {0};

    scanner->flow.printed = 0;
    scanner->output = output;
    read_subshell(scanner, lexer, closer);
    if (scanner->starts.commands == commands + 1)
        output = scanner->output;
    output.marks |= scanner->flow.printed;
    scanner->flow.printed = printed_before;
    /* Its commands do not count as output of an enclosing substitution. */
    scanner->starts.commands = commands;
    scanner->output = (struct cryo_word){0};
    return output;
}

/* Starts at the function's name. The body is skipped now, and read at each call. */
static void read_definition(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const char *name = lexer->at;
    const size_t length = cryo_lex_span(lexer, CRYO_CHAR_WORD_END);
    const bool was_defining = scanner->is_defining;

    lexer->at += length;
    if (cryo_lex_accept(lexer, "("))
        cryo_expect_syntax(scanner, cryo_lex_accept(lexer, ")"));
    cryo_lex_peek_past_lines(lexer);
    if (!was_defining && length)
        cryo_function_define(scanner, name, length, lexer->at);
    if (!cryo_scanner_enter(scanner))
        return;
    scanner->is_defining = true;
    cryo_read_command(scanner, lexer);
    scanner->is_defining = was_defining;
    cryo_scanner_leave(scanner);
}

static bool at_definition(const struct cryo_lexer *lexer)
{
    struct cryo_lexer after = *lexer;

    after.at += cryo_lex_span(lexer, CRYO_CHAR_WORD_END | CRYO_CHAR_QUOTE | CRYO_CHAR_EXPANSION);
    return after.at > lexer->at && after.at[-1] != '=' && cryo_lex_accept(&after, "(") &&
           cryo_lex_accept(&after, ")");
}

/* Starts after the block's keyword, or at its opening bracket. */
static void read_block(struct cryo_scanner *scanner, struct cryo_lexer *lexer,
                       enum cryo_keyword keyword)
{
    const unsigned printed_before = scanner->flow.printed;

    scanner->flow.printed = 0;
    if (keyword == CRYO_KEYWORD_IF) {
        read_if(scanner, lexer);
    } else if (keyword == CRYO_KEYWORD_FOR) {
        read_for(scanner, lexer);
    } else if (keyword == CRYO_KEYWORD_WHILE) {
        read_loop(scanner, lexer, true);
    } else if (keyword == CRYO_KEYWORD_CASE) {
        read_case(scanner, lexer);
    } else if (keyword == CRYO_KEYWORD_TEST) {
        read_test(scanner, lexer);
    } else if (keyword == CRYO_KEYWORD_GROUP) {
        read_list(scanner, lexer);
        cryo_expect_syntax(scanner, accept_keyword(lexer, CRYO_KEYWORD_GROUP_END));
    } else if (cryo_lex_accept(lexer, "((")) {
        cryo_size_use(scanner, cryo_expand_arithmetic(scanner, lexer));
    } else if (cryo_lex_accept(lexer, "(")) {
        read_subshell(scanner, lexer, ')');
    }
    cryo_read_block_redirections(scanner, lexer, scanner->flow.printed);
    scanner->flow.printed |= printed_before;
    scanner->output = (struct cryo_word){0};
}

void cryo_read_command(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    enum cryo_keyword keyword = CRYO_KEYWORD_NONE;

    while (cryo_lex_peek(lexer) && (keyword = cryo_lex_keyword(lexer)) == CRYO_KEYWORD_MODIFIER) {
        struct cryo_lexer after = *lexer;

        keyword = CRYO_KEYWORD_NONE;
        cryo_lex_skip_keyword(&after);
        if (!cryo_lex_accept_word(&after, "-p") && *after.at == '-')
            break; /* the program called time, which has more options */
        *lexer = after;
    }
    const char *start = lexer->at;
    if (keyword >= CRYO_KEYWORD_THEN) {
        cryo_expect_syntax(scanner, false);
    } else if (keyword == CRYO_KEYWORD_FUNCTION) {
        cryo_lex_skip_keyword(lexer);
        cryo_lex_peek(lexer);
        read_definition(scanner, lexer);
    } else if (keyword != CRYO_KEYWORD_NONE || *start == '(') {
        cryo_lex_skip_keyword(lexer);
        read_block(scanner, lexer, keyword);
    } else if (at_definition(lexer)) {
        read_definition(scanner, lexer);
    } else {
        cryo_read_simple(scanner, lexer);
        cryo_expect_syntax(scanner, lexer->at > start);
    }
}

static bool accept_pipe(struct cryo_lexer *lexer)
{
    if (cryo_lex_peek(lexer) != '|' || lexer->at[1] == '|')
        return false;
    lexer->at += lexer->at[1] == '&' ? 2 : 1;
    cryo_lex_peek_past_lines(lexer);
    return true;
}

static void read_pipeline(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct cryo_flow *flow = &scanner->flow;
    const unsigned input_before = flow->input;
    const unsigned printed_before = flow->printed;
    size_t with_programs = 0;
    size_t with_steps = 0;

    for (bool is_first = true, has_next = true; has_next; is_first = false) {
        const struct cryo_change *since = scanner->variables.changes;
        const size_t programs = scanner->starts.programs;
        const uint32_t steps = scanner->scan_result->steps;

        flow->printed = 0;
        cryo_read_command(scanner, lexer);
        with_programs += scanner->starts.programs > programs;
        with_steps += scanner->scan_result->steps > steps;
        flow->input = flow->printed;
        has_next = accept_pipe(lexer);
        /* Shells differ in which commands of a pipeline they run in a subshell. */
        if (has_next || !is_first)
            cryo_variables_merge(&scanner->variables, since);
    }
    flow->input = input_before;
    flow->printed |= printed_before;
    scanner->scan_result->steps_overlap |= with_steps > 1;
    if (with_programs > 1)
        cryo_mixed_by_overlap(scanner);
}

static bool at_word(struct cryo_lexer lexer, const char *word)
{
    return cryo_lex_accept_word(&lexer, word);
}

/*
 * After && or ||: returns the marks that decide whether the next command runs. If they decide
 * anything but an echo, the script depends on the job's size.
 */
static unsigned follow_status(struct cryo_scanner *scanner, const struct cryo_lexer *next,
                              bool is_or, unsigned marks)
{
    if (!(marks & CRYO_SIZE_MARKS))
        return 0;
    if (at_word(*next, "true") || at_word(*next, ":"))
        return is_or ? 0 : marks;
    if (!at_word(*next, "echo"))
        cryo_size_use(scanner, marks);
    return marks;
}

/* What follows && runs only if all before it did, so it sees their assignments. */
static void read_and_or(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    const unsigned branches = scanner->branches;
    const unsigned deciding = scanner->flow.deciding;
    const struct cryo_change *since = NULL;
    unsigned status = 0;

    for (;;) {
        scanner->flow.filtered = 0;
        read_pipeline(scanner, lexer);
        const bool is_or = cryo_lex_accept(lexer, "||");
        const bool goes_on = is_or || cryo_lex_accept(lexer, "&&");

        if (scanner->in_condition)
            cryo_size_use(scanner, scanner->flow.filtered);
        if (scanner->branches > branches && (is_or || !goes_on))
            cryo_variables_merge(&scanner->variables, since);
        if (!goes_on)
            break;
        if (scanner->branches == branches || is_or)
            since = scanner->variables.changes;
        scanner->branches = branches + 1;
        cryo_lex_peek_past_lines(lexer);
        status = follow_status(scanner, lexer, is_or, status | scanner->flow.filtered);
        scanner->flow.deciding = deciding | status;
    }
    scanner->branches = branches;
    scanner->flow.deciding = deciding;
}

void cryo_note_background(struct cryo_scanner *scanner)
{
    struct cryo_starts *starts = &scanner->starts;

    if (starts->had_background || scanner->loops)
        cryo_mixed_by_overlap(scanner);
    starts->had_background = starts->in_background = true;
    starts->background_depth = scanner->branches;
}

/* A harmless command may run beside a program, but many copies of it need the job's CPUs. */
static void note_ampersand(struct cryo_scanner *scanner, bool started_program)
{
    if (scanner->is_defining)
        return;
    scanner->starts.backgrounds++;
    scanner->starts.background_follows_step |= scanner->scan_result->steps > 0;
    if (started_program || scanner->loops)
        cryo_note_background(scanner);
}

static bool at_list_end(struct cryo_lexer *lexer)
{
    const char next = cryo_lex_peek_past_lines(lexer);

    return !next || next == ')' || (next == ';' && (lexer->at[1] == ';' || lexer->at[1] == '&')) ||
           cryo_lex_keyword(lexer) >= CRYO_KEYWORD_THEN;
}

static void read_list(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    if (!cryo_scanner_enter(scanner))
        return;
    while (!at_list_end(lexer)) {
        const struct cryo_change *since = scanner->variables.changes;
        const size_t programs = scanner->starts.programs;

        read_and_or(scanner, lexer);
        const char next = cryo_lex_peek(lexer);
        if (next == '&') {
            lexer->at++;
            cryo_variables_restore(&scanner->variables, since);
            note_ampersand(scanner, scanner->starts.programs > programs);
        } else if (next == ';' && lexer->at[1] != ';' && lexer->at[1] != '&') {
            lexer->at++;
        } else if (next != '\n') {
            cryo_expect_syntax(scanner, at_list_end(lexer));
        }
        /* Fails if a quoted string ran on into what was taken for a here-document. */
        cryo_expect_syntax(scanner, !lexer->line_end || lexer->at <= lexer->line_end);
    }
    cryo_scanner_leave(scanner);
}

void cryo_read_text(struct cryo_scanner *scanner, const char *text)
{
    read_lists(scanner, &(struct cryo_lexer){.budget = &scanner->budget, .at = text}, '\0');
}
