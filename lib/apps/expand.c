/* Expands quotes, variables, arithmetic and command substitutions while a word is read. */
#include "apps/expand.h"

#include <ctype.h>

#include "apps/grammar.h"
#include "apps/job_size.h"

struct expansion {
    struct cryo_scanner *scanner;
    struct cryo_lexer *lexer;
    bool splits; /* unquoted text is split into words */
    bool is_quoted;
    bool had_list; /* "$@" or "${name[@]}", which give no word at all when they are empty */
};

/* $name, or the start of ${name[index]...}. */
struct parameter {
    const char *name;
    size_t length;
    struct cryo_word value; /* its text is NULL if it is not set, and need not be terminated */
    bool is_list;           /* each item is a word, even in quotes */
};

static void read_special(struct expansion *x);

static bool goes_on(const struct expansion *x)
{
    return *x->lexer->at && !x->scanner->budget.exhausted;
}

static void copy(struct expansion *x, size_t length)
{
    cryo_words_put(&x->scanner->words, x->lexer->at, length);
    x->lexer->at += length;
}

static void expect(struct expansion *x, char closer)
{
    if (*x->lexer->at == closer)
        x->lexer->at++;
    else
        cryo_expect_syntax(x->scanner, false);
}

/* Reads one piece of a word: literal text, one special byte, a quoted string or an expansion. */
static void read_piece(struct expansion *x)
{
    const char c = *x->lexer->at;
    const bool splits = x->splits && !x->is_quoted;

    if (cryo_char_is(c, CRYO_CHAR_EXPANSION | (x->is_quoted ? 0 : CRYO_CHAR_QUOTE))) {
        read_special(x);
    } else if (splits && cryo_char_is(c, CRYO_CHAR_BLANK | CRYO_CHAR_LINE_END)) {
        cryo_spend(x->lexer->budget, CRYO_COST_STEP);
        cryo_words_end(&x->scanner->words);
        x->lexer->at++;
    } else {
        const size_t length =
            cryo_lex_span(x->lexer, CRYO_CHAR_EXPANSION | CRYO_CHAR_QUOTE | CRYO_CHAR_CLOSER |
                                        CRYO_CHAR_OPERATOR | (splits ? CRYO_CHAR_BLANK : 0));

        copy(x, CRYO_MAX(length, 1));
    }
}

/* Reads up to and past the } or ] that ends part of an expansion. */
static void read_until(struct expansion *x, char closer)
{
    if (!cryo_scanner_enter(x->scanner))
        return;
    while (goes_on(x) && *x->lexer->at != closer)
        if (x->is_quoted && *x->lexer->at == '"' && cryo_spend(x->lexer->budget, CRYO_COST_STEP))
            x->lexer->at++; /* as in "${name:-"default"}" */
        else
            read_piece(x);
    expect(x, closer);
    cryo_scanner_leave(x->scanner);
}

/* The same, but discards the text and returns only its marks. */
static unsigned skip_until(const struct expansion *x, char closer, bool is_arithmetic)
{
    struct cryo_word_stack *words = &x->scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);
    struct expansion part = {x->scanner, x->lexer, .is_quoted = x->is_quoted};

    read_until(&part, closer);
    const struct cryo_word text = cryo_words_take(words);
    const unsigned marks = is_arithmetic ? cryo_size_in_arithmetic(x->scanner, &text) : text.marks;
    cryo_words_close(words, level);
    return marks;
}

static void put_value(struct expansion *x, struct cryo_word value, bool is_list)
{
    struct cryo_word_stack *words = &x->scanner->words;
    const bool splits = x->splits && !x->is_quoted;
    const char *end = value.text + value.length;

    x->had_list |= is_list;
    for (const char *at = value.text; at < end && cryo_spend(words->budget, CRYO_COST_STEP); at++) {
        const char *start = at;

        while (at < end && *at != CRYO_ITEM_END &&
               !(splits && cryo_char_is(*at, CRYO_CHAR_BLANK | CRYO_CHAR_LINE_END)))
            at++;
        cryo_spend(words->budget, (size_t)(at - start));
        if (at > start || !splits)
            cryo_words_put(words, start, (size_t)(at - start));
        if (at == end || (at + 1 == end && *at == CRYO_ITEM_END))
            break;
        if (splits || (x->splits && is_list))
            cryo_words_end(words);
        else
            cryo_words_put(words, " ", 1);
    }
}

/* Returns array[index]. Past the end it is empty, or unknown if the array has marks. */
static struct cryo_word item_of(struct cryo_budget *budget, struct cryo_word array, size_t index)
{
    const char *at = array.text;

    for (; at && *at && cryo_spend(budget, CRYO_COST_STEP); index--) {
        const char *end = strchrnul(at, CRYO_ITEM_END);
        const size_t length = (size_t)(end - at);

        cryo_spend(budget, length);
        if (index == 0)
            return cryo_word_of(at, length);
        at = *end ? end + 1 : end;
    }
    return !at || !array.marks ? (struct cryo_word){at ? "" : NULL, 0, 0} : (struct cryo_word){0};
}

static void read_subscript(struct expansion *x, struct parameter *parameter)
{
    const char *at = ++x->lexer->at;

    if ((at[0] == '@' || at[0] == '*') && at[1] == ']') {
        parameter->is_list = at[0] == '@';
        x->lexer->at += 2;
    } else if (isdigit((unsigned char)at[0]) && at[1] == ']') {
        parameter->value = item_of(x->lexer->budget, parameter->value, (size_t)(at[0] - '0'));
        x->lexer->at += 2;
    } else {
        cryo_size_use(x->scanner, skip_until(x, ']', true));
        parameter->value = (struct cryo_word){.marks = parameter->value.marks & CRYO_SIZE_MARKS};
    }
}

static struct parameter read_parameter(struct expansion *x, bool in_braces)
{
    struct cryo_lexer *lexer = x->lexer;
    const char first = *lexer->at;
    struct parameter parameter = {.name = lexer->at, .length = cryo_name_length(lexer->at)};

    if (parameter.length) {
        lexer->at += parameter.length;
        parameter.value = cryo_variable_read(x->scanner, parameter.name, parameter.length);
        if (in_braces && *lexer->at == '[')
            read_subscript(x, &parameter);
        else if (parameter.value.length)
            parameter.value = item_of(lexer->budget, parameter.value, 0);
    } else if (first == '@' || first == '*') {
        lexer->at++;
        parameter.value = cryo_variable_read(x->scanner, CRYO_ARGUMENTS, 1);
        parameter.is_list = first == '@';
    } else if (isdigit((unsigned char)first) && first != '0') {
        size_t number = (size_t)(*lexer->at++ - '0');

        if (in_braces && isdigit((unsigned char)*lexer->at))
            number = number * 10 + (size_t)(*lexer->at++ - '0');
        parameter.value =
            item_of(lexer->budget, cryo_variable_read(x->scanner, CRYO_ARGUMENTS, 1), number - 1);
    } else if (first && strchr("0#?$!-", first)) {
        lexer->at++;
        parameter.value = (struct cryo_word){CRYO_TEXT_UNKNOWN, 1, CRYO_MARK_UNKNOWN};
    }
    return parameter;
}

/* An unset variable counts as unknown, because a module may set it. */
static void put_parameter(struct expansion *x, const struct parameter *parameter)
{
    if (parameter->value.text)
        put_value(x, parameter->value, parameter->is_list);
    else
        cryo_words_put_marks(&x->scanner->words, CRYO_MARK_UNKNOWN | parameter->value.marks);
}

/* Returns the text up to `}` as one word, which stays valid until the scan ends. */
static struct cryo_word read_operand(const struct expansion *x, bool is_unsure)
{
    struct cryo_word_stack *words = &x->scanner->words;
    const struct cryo_words_level level = cryo_words_open(words);

    read_until(&(struct expansion){x->scanner, x->lexer, .is_quoted = x->is_quoted}, '}');
    if (is_unsure)
        cryo_put_unsure(words, cryo_words_take(words).text, false);
    const struct cryo_word text =
        cryo_variables_copy(&x->scanner->variables, cryo_words_take(words));
    cryo_words_close(words, level);
    return text;
}

/* ${name:-default} and ${name:=default}, with or without the colon. */
static void read_default(struct expansion *x, const struct parameter *parameter, bool has_colon,
                         bool assigns)
{
    const struct cryo_word *value = &parameter->value;
    const bool may_be_set = !value->text && x->scanner->has_unread_variables;

    if (value->marks || (value->text && (value->length || !has_colon))) {
        unsigned marks = skip_until(x, '}', false) & CRYO_SIZE_MARKS;

        put_parameter(x, parameter);
        if (value->marks == CRYO_MARK_UNSURE && value->text && isdigit((unsigned char)*value->text))
            marks |= CRYO_MARK_UNKNOWN; /* the default may be a larger number */
        cryo_words_put_marks(&x->scanner->words, value->marks ? marks & ~value->marks : 0);
    } else if (parameter->length && (assigns || may_be_set)) {
        const struct cryo_word text = read_operand(x, may_be_set);

        if (assigns)
            cryo_variable_assign(x->scanner, parameter->name, parameter->length, text);
        put_value(x, text, false);
    } else {
        read_until(x, '}');
    }
}

/* ${name:+alternative}. Whether a CPU count is set does not depend on the job's size. */
static void read_alternative(struct expansion *x, const struct cryo_word *value, bool has_colon)
{
    if (value->text && !value->length && has_colon) {
        skip_until(x, '}', false);
    } else if (value->marks || !value->length) {
        put_value(x, read_operand(x, true), false);
        cryo_words_put_marks(&x->scanner->words, value->marks & (CRYO_MARK_TASKS | CRYO_MARK_SIZE));
    } else {
        read_until(x, '}');
    }
}

/* After `${`. */
static void read_braces(struct expansion *x)
{
    struct cryo_lexer *lexer = x->lexer;
    const char prefix = *lexer->at;
    const bool has_prefix = (prefix == '#' || prefix == '!') && lexer->at[1] != '}';

    lexer->at += has_prefix;
    const struct parameter parameter = read_parameter(x, true);
    const bool has_colon = *lexer->at == ':';
    const char form = (char)(has_prefix ? '#' : lexer->at[has_colon]);

    /* ${!name[@]} only gives an array's indices. */
    if (has_prefix && prefix == '!' && lexer->at[-1] != ']') {
        cryo_mixed(x->scanner, "a variable", "is named by another");
        cryo_size_use(x->scanner, CRYO_MARK_TASKS); /* it could be any */
    }
    if (form == '-' || form == '=' || form == '+')
        lexer->at += has_colon + 1;
    if (form == '-' || form == '=') {
        read_default(x, &parameter, has_colon, form == '=');
    } else if (form == '+') {
        read_alternative(x, &parameter.value, has_colon);
    } else if (form == '}' || form == '?') {
        if (*lexer->at == '}')
            lexer->at++;
        else
            skip_until(x, '}', false);
        put_parameter(x, &parameter);
    } else {
        const unsigned marks = parameter.value.marks | skip_until(x, '}', has_colon);

        cryo_words_put_marks(&x->scanner->words, cryo_marks_computed(marks));
    }
}

unsigned cryo_expand_arithmetic(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    struct expansion x = {scanner, lexer, .is_quoted = true};
    size_t open = 0;

    if (!cryo_scanner_enter(scanner))
        return 0;
    const struct cryo_words_level level = cryo_words_open(&scanner->words);
    while (goes_on(&x) && (open || *lexer->at != ')')) {
        open += *lexer->at == '(';
        open -= *lexer->at == ')';
        read_piece(&x);
    }
    expect(&x, ')');
    expect(&x, ')');
    const struct cryo_word expression = cryo_words_take(&scanner->words);
    const unsigned marks = cryo_size_in_arithmetic(scanner, &expression);
    cryo_words_close(&scanner->words, level);
    cryo_scanner_leave(scanner);
    return marks;
}

/* $(nproc) gets the CPU mark twice, to tell `srun -c $(nproc)` from -c $SLURM_CPUS_PER_TASK. */
static void put_output(struct expansion *x, struct cryo_word output)
{
    if (!output.text && output.marks & CRYO_MARK_CPUS) {
        cryo_words_put_marks(&x->scanner->words, CRYO_MARK_CPUS);
        cryo_words_put_marks(&x->scanner->words, output.marks);
    } else {
        put_parameter(x, &(struct parameter){.value = output});
    }
}

/* The commands are read from a copy, which lacks the backslashes that quote \ $ and `. */
static void read_backticks(struct expansion *x)
{
    struct cryo_scanner *scanner = x->scanner;
    const struct cryo_words_level level = cryo_words_open(&scanner->words);

    for (x->lexer->at++; goes_on(x) && *x->lexer->at != '`';) {
        const char *at = x->lexer->at;

        if (at[0] == '\\' && cryo_char_is(at[1], CRYO_CHAR_EXPANSION))
            x->lexer->at++;
        const size_t length = cryo_lex_span(x->lexer, CRYO_CHAR_EXPANSION);
        copy(x, CRYO_MAX(length, 1));
    }
    expect(x, '`');
    const struct cryo_word text =
        cryo_variables_copy(&scanner->variables, cryo_words_take(&scanner->words));
    cryo_words_close(&scanner->words, level);
    put_output(
        x, cryo_read_substitution(
               scanner, &(struct cryo_lexer){.budget = &scanner->budget, .at = text.text}, '\0'));
}

/* After `$'`. What an escape stands for is left unknown. */
static void read_escaped_string(struct expansion *x)
{
    copy(x, 0);
    while (goes_on(x) && *x->lexer->at != '\'') {
        if (x->lexer->at[0] == '\\' && x->lexer->at[1]) {
            cryo_words_put_marks(&x->scanner->words, CRYO_MARK_HIDDEN);
            x->lexer->at += 2;
        } else {
            copy(x, 1);
        }
    }
    expect(x, '\'');
}

static void read_dollar(struct expansion *x)
{
    struct cryo_lexer *lexer = x->lexer;
    const char *at = ++lexer->at;

    if (at[0] == '(' && at[1] == '(') {
        lexer->at += 2;
        cryo_words_put_marks(&x->scanner->words, cryo_expand_arithmetic(x->scanner, lexer));
    } else if (at[0] == '(') {
        lexer->at++;
        put_output(x, cryo_read_substitution(x->scanner, lexer, ')'));
    } else if (at[0] == '[') {
        lexer->at++;
        cryo_words_put_marks(&x->scanner->words, skip_until(x, ']', true));
    } else if (at[0] == '{') {
        lexer->at++;
        read_braces(x);
    } else if (at[0] == '\'' && !x->is_quoted) {
        lexer->at++;
        read_escaped_string(x);
    } else if (at[0] != '"' || x->is_quoted) {
        const struct parameter parameter = read_parameter(x, false);

        if (lexer->at == at)
            cryo_words_put(&x->scanner->words, "$", 1);
        else
            put_parameter(x, &parameter);
    }
}

static void read_double_quotes(struct expansion *x)
{
    x->is_quoted = true;
    x->had_list = false;
    for (x->lexer->at++; goes_on(x) && *x->lexer->at != '"';)
        read_piece(x);
    expect(x, '"');
    if (!x->had_list)
        copy(x, 0);
    x->is_quoted = false;
}

/* At one of ' " \ $ `. */
static void read_special(struct expansion *x)
{
    const char *at = x->lexer->at;

    cryo_spend(x->lexer->budget, CRYO_COST_STEP);
    if (at[0] == '$') {
        read_dollar(x);
    } else if (at[0] == '`') {
        read_backticks(x);
    } else if (at[0] == '"') {
        read_double_quotes(x);
    } else if (at[0] == '\'') {
        x->lexer->at++;
        copy(x, (size_t)(strchrnul(at + 1, '\'') - (at + 1)));
        expect(x, '\'');
    } else if (at[1] == '\n') {
        x->lexer->at += 2;
    } else {
        /* In quotes, the backslash stays unless what follows would have been special. */
        x->lexer->at +=
            at[1] && (!x->is_quoted || at[1] == '"' || cryo_char_is(at[1], CRYO_CHAR_EXPANSION));
        copy(x, 1);
    }
}

static bool at_process_substitution(const char *at)
{
    return (at[0] == '<' || at[0] == '>') && at[1] == '(';
}

bool cryo_at_word(const struct cryo_lexer *lexer)
{
    return !lexer->budget->exhausted &&
           (!cryo_char_is(*lexer->at, CRYO_CHAR_WORD_END) || at_process_substitution(lexer->at));
}

static void read_word(struct expansion *x)
{
    struct cryo_scanner *scanner = x->scanner;
    struct cryo_lexer *lexer = x->lexer;

    while (cryo_at_word(lexer)) {
        const size_t programs = scanner->starts.programs;

        if (at_process_substitution(lexer->at)) {
            lexer->at += 2;
            put_output(x, cryo_read_substitution(scanner, lexer, ')'));
            if (scanner->starts.programs > programs)
                cryo_note_background(scanner);
        } else if (cryo_char_is(*lexer->at, CRYO_CHAR_QUOTE | CRYO_CHAR_EXPANSION)) {
            read_special(x);
        } else {
            copy(x,
                 cryo_lex_span(lexer, CRYO_CHAR_WORD_END | CRYO_CHAR_QUOTE | CRYO_CHAR_EXPANSION));
        }
    }
}

void cryo_expand_word(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    read_word(&(struct expansion){scanner, lexer, .splits = true});
    cryo_words_end(&scanner->words);
}

struct cryo_word cryo_expand_unsplit(struct cryo_scanner *scanner, struct cryo_lexer *lexer)
{
    read_word(&(struct expansion){.scanner = scanner, .lexer = lexer});
    return cryo_words_take(&scanner->words);
}

struct cryo_word cryo_expand_heredoc(struct cryo_scanner *scanner,
                                     const struct cryo_heredoc *document)
{
    struct cryo_lexer lexer = {.budget = &scanner->budget, .at = document->start};
    struct expansion x = {scanner, &lexer, .is_quoted = true};

    if (document->is_quoted)
        copy(&x, (size_t)(document->end - document->start));
    while (lexer.at < document->end && goes_on(&x))
        read_piece(&x);
    cryo_expect_syntax(scanner, lexer.at == document->end && document->is_ended);
    return cryo_words_take(&scanner->words);
}
