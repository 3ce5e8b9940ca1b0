/* Models each kind of harmless command in harmless.h. */
#include "apps/builtin.h"

#include "apps/command.h"
#include "apps/function.h"
#include "apps/job_size.h"
#include "apps/step_line.h"
#include "apps/written_files.h"

/* Stands for the text that a hook prints. As a command it does nothing. */
static const struct cryo_word hook_output = {":", 1, 0};

static bool is_option(const struct cryo_word *word)
{
    return word->text[0] == '-' || word->text[0] == '+';
}

static bool is_name(const struct cryo_word *word)
{
    return word->length && cryo_name_length(word->text) == word->length;
}

static struct cryo_argv operands_of(struct cryo_argv arguments)
{
    while (arguments.count && is_option(arguments.words))
        arguments = cryo_argv_after(arguments, 1);
    return arguments;
}

static void print(struct cryo_scanner *scanner, unsigned marks)
{
    scanner->flow.printed |= (marks | scanner->flow.deciding) & CRYO_SIZE_MARKS;
}

/* For output that is copied from arguments or files, and so may be any text. */
static void print_text(struct cryo_scanner *scanner, unsigned marks)
{
    print(scanner, marks);
    scanner->flow.printed |= CRYO_MARK_HIDDEN;
}

void cryo_builtin_print_job(struct cryo_scanner *scanner, const char *name)
{
    cryo_size_set_source(scanner, name, strlen(name));
    print(scanner, CRYO_MARK_TASKS | CRYO_MARK_SIZE);
}

void cryo_builtin_which(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    arguments = operands_of(arguments);
    if (arguments.count == 1)
        scanner->output = cryo_variables_copy(&scanner->variables, *arguments.words);
}

static void run_printenv(struct cryo_scanner *scanner, struct cryo_argv names)
{
    names = operands_of(names);
    if (!names.count || cryo_argv_marks(names))
        cryo_builtin_print_job(scanner, "printenv");
    for (size_t i = 0; i < names.count; i++)
        print(scanner,
              cryo_variable_read(scanner, names.words[i].text, names.words[i].length).marks);
}

static void run_text_utility(struct cryo_scanner *scanner, enum cryo_harmless_kind kind,
                             const struct cryo_command *command)
{
    const struct cryo_argv arguments = cryo_argv_after(command->args, 1);
    unsigned marks =
        command->input_marks | cryo_size_named(scanner, (struct cryo_argv){&command->document, 1});

    if (kind == CRYO_HARMLESS_TEE)
        for (size_t i = 0; i < arguments.count; i++)
            cryo_note_output(scanner, &arguments.words[i], marks | CRYO_MARK_HIDDEN);
    else
        marks |= cryo_size_in_files(scanner, arguments);
    if (kind == CRYO_HARMLESS_FILTER) {
        const unsigned named = cryo_size_named(scanner, arguments);

        /* A searched file is assumed to be a log, and the search not to be for the job's size. */
        scanner->flow.filtered |= cryo_marks_computed(command->input_marks | named);
        marks = cryo_marks_computed(marks | named);
    }
    print_text(scanner, marks);
}

/* Makes a variable's value unknown. If even its name is unknown, the script is mixed. */
static void forget(struct cryo_scanner *scanner, const struct cryo_word *name, unsigned marks)
{
    const size_t length = cryo_name_length(name->text);

    if (name->marks)
        cryo_mixed(scanner, "a variable", "is named by another");
    else if (length)
        cryo_variable_forget(scanner, name->text, length, marks | CRYO_MARK_HIDDEN);
}

static void run_printf(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    const unsigned marks = cryo_argv_marks(arguments) & CRYO_SIZE_MARKS;

    if (arguments.count > 1 && cryo_word_is(arguments.words, "-v"))
        forget(scanner, &arguments.words[1], marks);
    else
        print_text(scanner, marks | cryo_size_named(scanner, arguments));
}

/* Whether the word after this one is an option's value, as in read -rp PROMPT. */
static bool takes_value(const struct cryo_word *command, const struct cryo_word *word)
{
    return cryo_word_is(command, "read") && word->text[0] == '-' &&
           strchr("dinNptu", word->text[word->length - 1]);
}

static void run_read(struct cryo_scanner *scanner, const struct cryo_command *command)
{
    static const struct cryo_word defaults[] = {{"REPLY", 5, 0}, {"MAPFILE", 7, 0}};
    const struct cryo_word *words = command->args.words;

    for (size_t i = 1; i < command->args.count && cryo_spend(&scanner->budget, CRYO_COST_STEP); i++)
        if (!is_option(&words[i]) && !takes_value(words, &words[i - 1]))
            forget(scanner, &words[i], command->input_marks);
    for (size_t i = 0; command->input_marks && i < CRYO_COUNT(defaults); i++)
        forget(scanner, &defaults[i], command->input_marks);
}

static void run_unset(struct cryo_scanner *scanner, struct cryo_argv names)
{
    for (size_t i = 0; i < names.count; i++) {
        struct cryo_function *function = cryo_function_named(scanner, names.words[i]);

        if (function)
            function->was_unset = true;
        if (!is_option(&names.words[i]) && !cryo_variable_unset(scanner, &names.words[i]))
            forget(scanner, &names.words[i], 0);
    }
}

static bool has_flag(struct cryo_argv args, char letter)
{
    for (size_t i = 1; i < args.count && is_option(&args.words[i]); i++)
        if (memchr(args.words[i].text, letter, args.words[i].length))
            return true;
    return false;
}

struct cryo_declaration cryo_declaration_of(struct cryo_budget *budget, struct cryo_argv args)
{
    struct cryo_declaration declaration = {.takes_assignments = true};

    declaration.is_exported = args.count && cryo_word_is(args.words, "export");
    if (!args.count || declaration.is_exported || cryo_word_is(args.words, "readonly"))
        return declaration;
    if (!cryo_word_is(args.words, "local") && !cryo_word_is(args.words, "declare") &&
        !cryo_word_is(args.words, "typeset"))
        return (struct cryo_declaration){0};
    cryo_spend(budget, CRYO_COST_COMMAND);
    for (size_t i = 1; i < args.count && is_option(&args.words[i]); i++)
        cryo_spend(budget, CRYO_COST_OPTION + args.words[i].length);
    declaration.is_local = !has_flag(args, 'g');
    declaration.is_integer = has_flag(args, 'i');
    declaration.is_exported = has_flag(args, 'x');
    return declaration;
}

void cryo_declare(struct cryo_scanner *scanner, struct cryo_declaration declaration,
                  const char *name, size_t length, struct cryo_word value)
{
    const struct cryo_change *since = scanner->variables.changes;

    if (declaration.is_integer)
        cryo_size_use(scanner, cryo_size_in_arithmetic(scanner, &value));
    cryo_variable_assign(scanner, name, length, value);
    if (declaration.is_exported)
        cryo_variable_export(scanner, name, length);
    if (declaration.is_local)
        cryo_variables_make_local(&scanner->variables, since);
}

/* Returns false if the word is not NAME=value. */
static bool declare_word(struct cryo_scanner *scanner, struct cryo_declaration declaration,
                         const struct cryo_word *word)
{
    const size_t length = cryo_name_length(word->text);

    if (!length || word->text[length] != '=')
        return false;
    cryo_declare(
        scanner, declaration, word->text, length,
        (struct cryo_word){word->text + length + 1, word->length - length - 1, word->marks});
    return true;
}

/* Literal NAME=value words were assigned while parsing, and are not among args. */
static void run_declare(struct cryo_scanner *scanner, struct cryo_argv args)
{
    const struct cryo_declaration declaration = cryo_declaration_of(&scanner->budget, args);
    const struct cryo_argv operands = operands_of(cryo_argv_after(args, 1));
    const bool prints = has_flag(args, 'p');
    const bool names_functions = has_flag(args, 'f');

    if (has_flag(args, 'n') && !cryo_word_is(args.words, "export"))
        cryo_mixed(scanner, "a variable", "is named by another");
    if (prints)
        run_printenv(scanner, operands);
    for (size_t i = 0; !prints && i < operands.count; i++) {
        const struct cryo_word *word = &operands.words[i];
        struct cryo_function *function =
            names_functions ? cryo_function_named(scanner, *word) : NULL;

        if (function)
            function->is_exported = true;
        if (function || declare_word(scanner, declaration, word))
            continue;
        if (!is_name(word))
            forget(scanner, word, 0);
        else if (cryo_word_is(args.words, "local"))
            cryo_declare(scanner, declaration, word->text, word->length,
                         (struct cryo_word){.text = ""});
        else if (declaration.is_exported)
            cryo_variable_export(scanner, word->text, word->length);
    }
}

/* For csh's `setenv NAME value` and `set NAME = value`. */
static void assign_words(struct cryo_scanner *scanner, const struct cryo_word *name,
                         struct cryo_argv values, bool exports)
{
    if (is_name(name))
        cryo_declare(scanner, (struct cryo_declaration){.is_exported = exports}, name->text,
                     name->length, values.count ? *values.words : (struct cryo_word){.text = ""});
    else
        forget(scanner, name, 0);
}

static void run_set(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    bool sets_arguments = false;

    if (!arguments.count)
        cryo_builtin_print_job(scanner, "set");
    if (arguments.count > 1 && cryo_word_is(&arguments.words[1], "=")) {
        assign_words(scanner, arguments.words, cryo_argv_after(arguments, 2), false);
        return;
    }
    if (arguments.count == 1 &&
        declare_word(scanner, (struct cryo_declaration){0}, arguments.words))
        return;
    while (arguments.count && is_option(arguments.words) && !sets_arguments) {
        const struct cryo_word *option = arguments.words;

        sets_arguments = cryo_word_is(option, "--");
        scanner->exports_all |= option->text[0] == '-' &&
                                (strchr(option->text, 'a') ||
                                 (arguments.count > 1 && cryo_word_is(&option[1], "allexport")));
        arguments = cryo_argv_after(arguments, option->text[option->length - 1] == 'o' ? 2 : 1);
    }
    if (sets_arguments || arguments.count)
        cryo_variable_assign(scanner, CRYO_ARGUMENTS, 1,
                             cryo_words_join(&scanner->words, arguments, CRYO_ITEM_END));
}

static void run_shift(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    const struct cryo_word old = cryo_variable_read(scanner, CRYO_ARGUMENTS, 1);
    const char *rest = old.text ? old.text : "";
    uint32_t count = arguments.count == 0;

    if (arguments.count && !arguments.words->marks)
        cryo_raise_to_literal(&count, arguments.words->text);
    if (count == 0 || old.marks & CRYO_MARK_UNSURE) {
        cryo_variable_forget(scanner, CRYO_ARGUMENTS, 1, old.marks);
        return;
    }
    for (; count && *rest && cryo_spend(&scanner->budget, CRYO_COST_STEP); count--) {
        rest = strchrnul(rest, CRYO_ITEM_END);
        rest += *rest != '\0';
    }
    cryo_spend(&scanner->budget, 2 * old.length);
    cryo_variables_set(&scanner->variables, CRYO_ARGUMENTS, 1, cryo_word_of(rest, strlen(rest)));
}

static bool is_site_file(struct cryo_scanner *scanner, const struct cryo_word *path)
{
    const struct cryo_entry *entry = cryo_match_file(scanner, path, "-").entry;

    return entry && entry->harmless && entry->harmless->kind == CRYO_HARMLESS_SITE;
}

static void run_source(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    scanner->has_unread_variables = true;
    if (!arguments.count || cryo_word_is(arguments.words, hook_output.text))
        return;
    if (cryo_is_environment_file(&scanner->budget, arguments.words) ||
        is_site_file(scanner, arguments.words)) {
        /* Users define their own functions in dot files such as ~/.bashrc. */
        scanner->has_unread_functions |= cryo_word_basename(arguments.words).text[0] == '.';
        cryo_check_not_copied(scanner, arguments.words);
        return;
    }
    scanner->has_unread_functions = true;
    cryo_mixed_by_command(scanner, arguments.words, "is a file that is not read");
    cryo_size_use(scanner, cryo_size_in_files(scanner, arguments));
}

/* Its text is read when the script ends, as that of a function that was never called. */
static void run_trap(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    if (arguments.count && cryo_word_is(arguments.words, "--"))
        arguments = cryo_argv_after(arguments, 1);
    if (arguments.count < 2 || is_option(arguments.words))
        return;
    if (arguments.words->marks & CRYO_MARK_HIDDEN)
        cryo_mixed(scanner, "trap", "runs text that is known only when the job runs");
    cryo_function_add(scanner, cryo_variables_copy(&scanner->variables, *arguments.words).text,
                      true);
}

/* A wait ends the background program only if it certainly runs and is for that program. */
static void run_wait(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    struct cryo_starts *starts = &scanner->starts;

    if (scanner->branches <= starts->background_depth &&
        (arguments.count == 0 || starts->backgrounds == 1))
        starts->in_background = false;
}

/* Runs the kinds that may get the job's size as an argument. Returns false for any other. */
static bool run_passing_arguments(struct cryo_scanner *scanner, enum cryo_harmless_kind kind,
                                  struct cryo_argv args)
{
    const struct cryo_argv arguments = cryo_argv_after(args, 1);

    if (kind == CRYO_HARMLESS_PRINT)
        print_text(scanner, cryo_argv_marks(arguments) | cryo_size_named(scanner, arguments));
    else if (kind == CRYO_HARMLESS_PRINTF)
        run_printf(scanner, arguments);
    else if (kind == CRYO_HARMLESS_DECLARE)
        run_declare(scanner, args);
    else if (kind == CRYO_HARMLESS_SET)
        run_set(scanner, arguments);
    else if (kind == CRYO_HARMLESS_SETENV && arguments.count)
        assign_words(scanner, arguments.words, cryo_argv_after(arguments, 1), true);
    else if (kind == CRYO_HARMLESS_EVAL)
        cryo_command_run_text(scanner, args.words,
                              cryo_words_join(&scanner->words, arguments, ' '));
    else if (kind == CRYO_HARMLESS_TRAP)
        run_trap(scanner, arguments);
    else if (kind == CRYO_HARMLESS_TEST)
        cryo_size_in_test(scanner, arguments, false);
    else
        return false;
    return true;
}

void cryo_builtin_run(struct cryo_scanner *scanner, enum cryo_harmless_kind kind,
                      const struct cryo_command *command)
{
    const struct cryo_argv arguments = cryo_argv_after(command->args, 1);

    if (run_passing_arguments(scanner, kind, command->args))
        return;
    cryo_size_use(scanner, cryo_argv_marks(command->args));
    scanner->has_unread_variables |=
        kind == CRYO_HARMLESS_MODULE || kind == CRYO_HARMLESS_HOOK || kind == CRYO_HARMLESS_SITE;
    switch (kind) {
    case CRYO_HARMLESS_COPY:
    case CRYO_HARMLESS_TEE:
    case CRYO_HARMLESS_FILTER:
        run_text_utility(scanner, kind, command);
        break;
    case CRYO_HARMLESS_TRANSFER:
        cryo_note_transfer(scanner, arguments);
        break;
    case CRYO_HARMLESS_JOB_FACTS:
        cryo_builtin_print_job(scanner, cryo_word_basename(command->args.words).text);
        break;
    case CRYO_HARMLESS_CPU_COUNT:
        cryo_size_set_source(scanner, "nproc", strlen("nproc"));
        scanner->scan_result->reads_cpu_count = true;
        print(scanner, CRYO_MARK_CPUS);
        break;
    case CRYO_HARMLESS_PRINTENV:
        run_printenv(scanner, arguments);
        break;
    case CRYO_HARMLESS_WHICH:
        cryo_builtin_which(scanner, arguments);
        break;
    case CRYO_HARMLESS_HOOK:
        scanner->output = hook_output;
        break;
    case CRYO_HARMLESS_READ:
        run_read(scanner, command);
        break;
    case CRYO_HARMLESS_UNSET:
        run_unset(scanner, arguments);
        break;
    case CRYO_HARMLESS_LET:
        for (size_t i = 0; i < arguments.count; i++)
            cryo_size_use(scanner, cryo_size_in_arithmetic(scanner, &arguments.words[i]));
        break;
    case CRYO_HARMLESS_SHIFT:
        run_shift(scanner, arguments);
        break;
    case CRYO_HARMLESS_SOURCE:
        run_source(scanner, arguments);
        break;
    case CRYO_HARMLESS_WAIT:
        run_wait(scanner, arguments);
        break;
    case CRYO_HARMLESS_RETURN:
        scanner->may_have_returned = true;
        break;
    default:
        cryo_size_use(scanner, cryo_size_named(scanner, arguments));
    }
}
