/* Defines and calls the script's functions. A body is read at each call, with its arguments. */
#include "apps/function.h"

#include "apps/grammar.h"

struct cryo_function *cryo_function_add(struct cryo_scanner *scanner, const char *text,
                                        bool is_trap)
{
    struct cryo_function *function = cryo_variables_allocate(&scanner->variables, sizeof *function);

    if (function) {
        *function =
            (struct cryo_function){.next = scanner->functions, .text = text, .is_trap = is_trap};
        scanner->functions = function;
    }
    return function;
}

void cryo_function_define(struct cryo_scanner *scanner, const char *name, size_t length,
                          const char *body)
{
    struct cryo_variable *variable = cryo_variables_get(&scanner->variables, name, length);
    struct cryo_function *function = cryo_function_add(scanner, body, false);

    if (!variable || !function)
        return;
    /* An earlier definition may be from another branch, so it is kept and read at the end. */
    function->branches = variable->function ? 0 : scanner->branches;
    function->shells = scanner->shells;
    function->other = scanner->branches ? variable->function : NULL;
    variable->function = function;
}

bool cryo_function_is_sure(const struct cryo_scanner *scanner, const struct cryo_function *function)
{
    return !function->was_unset && scanner->branches >= function->branches &&
           (scanner->shells == function->shells || function->is_exported);
}

struct cryo_function *cryo_function_named(struct cryo_scanner *scanner, struct cryo_word name)
{
    const struct cryo_variable *variable =
        scanner->functions ? cryo_variables_find(&scanner->variables, name.text, name.length)
                           : NULL;

    return variable ? variable->function : NULL;
}

void cryo_function_call(struct cryo_scanner *scanner, struct cryo_function *function,
                        struct cryo_argv arguments)
{
    struct cryo_variables *variables = &scanner->variables;
    const struct cryo_change *since = variables->changes;
    const bool caller_may_have_returned = scanner->may_have_returned;

    if (function->is_running) {
        cryo_mixed(scanner, "a function", "calls itself");
        scanner->starts.step_may_repeat = true;
        return;
    }
    if (!cryo_scanner_enter(scanner))
        return;
    const struct cryo_words_level level = cryo_words_open(&scanner->words);
    cryo_variables_set(variables, CRYO_ARGUMENTS, 1,
                       cryo_words_join(&scanner->words, arguments, CRYO_ITEM_END));
    cryo_words_close(&scanner->words, level);
    cryo_variables_make_local(variables, since);

    if (function->other)
        function->other->may_be_called = true;
    function->was_called = function->is_running = true;
    scanner->may_have_returned = false;
    if (function->is_trap)
        cryo_read_text(scanner, function->text);
    else
        cryo_read_command(scanner,
                          &(struct cryo_lexer){.budget = &scanner->budget, .at = function->text});
    function->is_running = false;

    cryo_variables_end_locals(variables, since);
    if (scanner->may_have_returned)
        cryo_variables_merge(variables, since);
    scanner->may_have_returned = caller_may_have_returned;
    cryo_scanner_leave(scanner);
}

static bool may_run(const struct cryo_scanner *scanner, const struct cryo_function *function)
{
    return function->is_trap || function->is_exported || function->may_be_called ||
           scanner->may_call_any;
}

/* Reading one may define more, or show that another may run. */
void cryo_functions_read_uncalled(struct cryo_scanner *scanner, enum cryo_reachability reachability)
{
    scanner->reachability = reachability;
    for (bool read_one = true; read_one;) {
        read_one = false;
        for (struct cryo_function *function = scanner->functions;
             function && cryo_spend(&scanner->budget, CRYO_COST_STEP); function = function->next)
            if (!function->was_called &&
                (reachability == CRYO_NEVER_RUN || may_run(scanner, function)) &&
                cryo_spend(&scanner->budget, CRYO_COST_COMMAND)) {
                cryo_function_call(scanner, function, (struct cryo_argv){scanner->words.words, 0});
                read_one = true;
            }
    }
}
